package sandbox

import (
	"path"
	"slices"
	"strings"
)

const maxFolders = 32

// Placeholder returns the value for a variable that has none. It has the form that the name
// suggests, since many servers check that before they start.
func Placeholder(name string) string {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r < '0' || r > '9' && r < 'A' || r > 'Z' })
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(wanted, func(word string) bool { return slices.Contains(words, word) })
	}
	switch {
	case has("TOKEN", "SECRET", "PASSWORD"):
	case has("URL", "URI", "DSN", "ENDPOINT", "CONNECTION"):
		scheme := "https"
		switch {
		case has("MONGO", "MONGODB", "MDB"):
			scheme = "mongodb"
		case has("REDIS"):
			scheme = "redis"
		case has("MYSQL"):
			scheme = "mysql"
		case has("POSTGRES", "POSTGRESQL", "PG", "DATABASE", "DB"):
			scheme = "postgresql"
		}
		return scheme + "://placeholder.invalid/placeholder"
	case has("PORT"):
		return "8080"
	case has("EMAIL"):
		return "placeholder@placeholder.invalid"
	case has("DIR", "DIRECTORY", "FOLDER", "PATH", "ROOT"):
		return Home + "/placeholder"
	}
	return "placeholder"
}

// folders returns the folders that are to exist, each before those in it. It goes by how a word is
// written and not by this machine's files, so that a server starts alike everywhere.
func (j Job) folders() []string {
	folders := append([]string{j.dir()}, j.Folders...)
	for _, word := range slices.Concat(j.Command[1:], j.Env) {
		if _, value, found := strings.Cut(word, "="); found {
			word = value
		}
		if rest, found := strings.CutPrefix(word+"/", "~/"); found {
			word = path.Join(Home, rest)
		}
		drive := len(word) > 2 && word[1] == ':' && (word[2] == '\\' || word[2] == '/')
		if !drive && !strings.HasPrefix(word, "/") && !strings.HasPrefix(word, "./") && !strings.HasPrefix(word, "../") || len(word) > 255 {
			continue
		}
		if name := path.Base(word); strings.LastIndexByte(name, '.') > 0 && name != ".." && !strings.HasSuffix(word, "/") {
			word = path.Dir(word) // it names a file
		}
		if !path.IsAbs(word) {
			word = path.Join(j.dir(), word)
		}
		folders = append(folders, word)
	}
	for i := range folders {
		folders[i] = path.Join("/", folders[i])
	}
	folders = slices.DeleteFunc(folders, func(name string) bool {
		return name == "/" || within(name, "/proc") || within(name, "/dev") || within(name, "/sys")
	})
	folders = folders[:min(len(folders), maxFolders)]
	slices.Sort(folders)
	return slices.Compact(folders)
}
