// Package source holds the readers of catalogues and of the chain, one in each folder. It has no code of
// its own.
package source
