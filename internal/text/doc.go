// Package text makes untrusted text safe to show in a terminal, a page or an agent's context, and puts
// counts and times into words.
package text
