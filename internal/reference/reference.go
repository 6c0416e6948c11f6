// Package reference reads text that names a secret instead of holding it: ${NAME} stands for an
// environment variable, and ${file:PATH} for a file's content.
package reference

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mcplookout/lookout/internal/file"
)

const maxFile = 64 << 10

var pattern = regexp.MustCompile(`\$\{(?:(?:env:)?([A-Za-z_]\w*)|file:([^}]+))\}`)

// In reports whether text has a reference, or what was meant for one.
func In(text string) bool { return strings.Contains(text, "${") }

// Replace puts a mark in the place of each reference.
func Replace(text, mark string) string { return pattern.ReplaceAllLiteralString(text, mark) }

// Anchor checks the references, and makes their files' paths absolute, so that they mean the same
// to any process. A relative one starts in dir. The error quotes nothing, as text may hold a secret.
func Anchor(text, dir string) (anchored string, err error) {
	if In(Replace(text, "")) {
		return "", errors.New("write a reference as ${NAME} or ${file:PATH}")
	}
	anchored = pattern.ReplaceAllStringFunc(text, func(reference string) string {
		path := pattern.FindStringSubmatch(reference)[2]
		if path == "" {
			return reference
		}
		path, failed := Path(path, dir)
		err = errors.Join(err, failed)
		return "${file:" + path + "}"
	})
	return anchored, err
}

// Path makes a path absolute. One that begins with ~/ starts in the home folder, and another relative one in dir.
func Path(path, dir string) (_ string, err error) {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		path = rest
		dir, err = os.UserHomeDir()
	}
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	return filepath.Abs(filepath.Join(dir, path))
}

// Expand returns anchored text with each reference's present value, and those values. An empty one is an error.
func Expand(text string) (expanded string, values []string, err error) {
	expanded = pattern.ReplaceAllStringFunc(text, func(reference string) string {
		value, failed := read(pattern.FindStringSubmatch(reference))
		if values = append(values, value); err == nil {
			err = failed
		}
		return value
	})
	return expanded, values, err
}

func read(match []string) (string, error) {
	if name := match[1]; name != "" {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("the variable %s is not set", name)
	}
	content, err := file.Read(match[2], maxFile)
	value := strings.TrimSpace(string(content))
	if err == nil && value == "" {
		err = fmt.Errorf("%s is empty", match[2])
	}
	return value, err
}
