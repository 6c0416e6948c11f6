package main

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/file"
)

// place chooses the file on which SARIF puts a server's results: the first of the lists that is a
// file, or else the last file of the project that the command names, which is likely its script.
func (f *outputFlags) place(lists, command []string) term.Place {
	here, err := config.Here("")
	if err != nil || f.format != "sarif" && f.sarifFile == "" {
		return term.Place{}
	}
	// inProject gives a file's path from the root of the checkout, or its full path if it is outside.
	inProject := func(path string) (name string, inside bool) {
		full, _ := filepath.Abs(path) // Here has found the working folder
		root := here.Root
		if root == "" {
			root = here.Project
		}
		if relative, err := filepath.Rel(root, full); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(relative), true
		}
		return filepath.ToSlash(full), false
	}
	for _, path := range lists {
		if isFile(path) {
			name, _ := inProject(path)
			text, _ := file.Read(path, maxListFile) // without it, results stand on the first line
			return term.PlaceInList(name, text)
		}
	}
	for _, word := range slices.Backward(command) {
		if name, inside := inProject(word); inside && isFile(word) {
			return term.Place{File: name}
		}
	}
	return term.Place{}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
