// Package file reads text files as people save them, writes files that appear whole or not at all, and
// words the refusal of a file from a later release.
package file
