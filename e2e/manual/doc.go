// Package manual holds the README and the docs to the built binary: their commands run, the output
// that they show is real, and their links lead somewhere.
//
// In the README and the guides, a console block has commands after "$ " and their output, in which a
// line of "…" stands for any lines. The commands of an sh block must succeed. A block whose language is
// followed by a name is a file. A comment "meanwhile: SCENE" plays one of scenes, and
// "not run: REASON" passes over the next block.
package manual
