// Package access holds the ways of getting at a server that is not simply an open URL: its package,
// a sandbox to start it in, and a login. The probe knows none of them.
package access
