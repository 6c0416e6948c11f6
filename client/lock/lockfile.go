package lock

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/probe/x402"
)

const (
	// LockName is the lock's name in a project's folder.
	LockName = "lookout.lock"

	// lockFormat rises with any new field after a release, since unknown fields are refused as misspellings.
	lockFormat = 2
)

// lockFile is what a team has approved.
type lockFile struct {
	FormatVersion int `json:"format_version"`
	// Salt is made once, so that the same entries give the same file.
	Salt       []byte           `json:"salt,omitempty"`
	Ignored    []Ignore         `json:"ignored,omitempty"`
	Exceptions []Exception      `json:"exceptions,omitempty"`
	Payments   []lockedResource `json:"x402,omitempty"`
	Servers    []lockedServer   `json:"servers"`

	// text is the file as it was read, and nil if there is none.
	text  []byte
	lines map[string]int
}

type lockedServer struct {
	Name    string   `json:"name"`
	Configs []string `json:"configs"`
	pin
	formatOne
	Profile observation.Profile `json:"profile"`
	// Credentials names the parts of the entry that --use-credentials filled in, and a login.
	Credentials []string `json:"credentials,omitempty"`
	// Gated is set, in place of a surface, for a server that lists no tools without credentials.
	Gated   bool    `json:"gated,omitempty"`
	Surface surface `json:"surface,omitempty"`
	// Views has what the guard was shown beside the surface, and a person then accepted.
	Views []surface `json:"further_views,omitempty"`
	stdioPin
}

// seen reports whether the lock holds more of the server than its config says.
func (s *lockedServer) seen() bool { return s.Gated || s.Surface != nil }

type lockedResource struct {
	URL     string       `json:"url"`
	Method  string       `json:"method"`
	Accepts []x402.Terms `json:"accepts"`
	// FormatOne is set until terms that were locked in format 1 are locked anew.
	FormatOne bool `json:"format_1,omitempty"`
}

// readLock returns an empty lock if there is no file.
func readLock(path string) (*lockFile, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &lockFile{}, nil
	}
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	content, err := file.Read(path, maxLockSize)
	if err != nil {
		return nil, err
	}
	lock, err := parseLock(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", path, text.Line(err.Error(), 600))
	}
	return lock, nil
}

func parseLock(data []byte) (*lockFile, error) {
	const remedy = "correct it, restore it from version control, or delete it and run `lookout lock`"
	var head struct {
		FormatVersion int `json:"format_version"`
	}
	err := json.Unmarshal(data, &head)
	switch {
	case err != nil && bytes.Contains(data, []byte("\n<<<<<<< ")):
		return nil, errors.New("it has a merge conflict; keep either side, then run `lookout lock` and review the result")
	case err != nil:
		return nil, fmt.Errorf("%s; %s", describeJSONError(err, data), remedy)
	case head.FormatVersion > lockFormat:
		return nil, file.NewerFormat("it", head.FormatVersion, lockFormat)
	case head.FormatVersion < 1:
		return nil, errors.New("it has no format_version, so it is not a lock; " + remedy)
	}
	// Entries are counted before they take memory. The decoder below names any that is malformed.
	var entries struct{ Servers, X402, Exceptions []struct{} }
	_, values := text.Measure(data)
	if values <= maxLockValues {
		_ = json.Unmarshal(data, &entries)
	}
	if len(data) > maxLockSize || values > maxLockValues || len(entries.Servers)+len(entries.X402)+len(entries.Exceptions) > maxLockEntries {
		return nil, errLockTooLarge
	}
	lock := &lockFile{text: data, lines: indexLines(data)}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(lock); err != nil {
		return nil, fmt.Errorf("%s; %s", describeJSONError(err, data), remedy)
	}
	if len(lock.Salt) != saltSize && (lock.FormatVersion > 1 || lock.Salt != nil) {
		return nil, fmt.Errorf("its salt is not %d bytes in base64; %s", saltSize, remedy)
	}
	for i := range lock.Payments {
		lock.Payments[i].FormatOne = lock.Payments[i].FormatOne || lock.FormatVersion == 1
	}
	if len(lock.Ignored) > maxIgnores {
		return nil, errTooManyIgnores
	}
	for _, ignore := range lock.Ignored {
		if err := ignore.validate(); err != nil {
			return nil, err
		}
	}
	for i := range lock.Servers {
		server := &lock.Servers[i]
		// Most of a large surface is indentation, which every reading of it would copy.
		var compact bytes.Buffer
		_ = json.Compact(&compact, server.Surface) // It has just been decoded.
		if server.Surface = bytes.Clone(compact.Bytes()); compact.Len() == 0 || string(server.Surface) == "null" {
			server.Surface = nil
		}
		if err := server.validate(); err != nil {
			return nil, fmt.Errorf("server %q: %w; %s", server.Name, err, remedy)
		}
	}
	for _, exception := range lock.Exceptions {
		if err := exception.validate(); err != nil {
			return nil, err
		}
	}
	return lock, nil
}

func describeJSONError(err error, text []byte) string {
	line := func(offset int64) int {
		return 1 + bytes.Count(text[:min(max(int(offset)-1, 0), len(text))], []byte("\n"))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("line %d: %v", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("line %d: %s cannot be a JSON %s", line(wrong.Offset), cmp.Or(wrong.Field, "a lock"), wrong.Value)
	}
	return strings.TrimPrefix(err.Error(), "json: ")
}

func (s *lockedServer) validate() error {
	for _, view := range s.Views {
		if _, err := listOf(view); err != nil {
			return fmt.Errorf("a further view: %w", err)
		}
	}
	if s.Resolved != nil {
		if err := s.Resolved.Validate(); err != nil {
			return fmt.Errorf("its resolved package: %w", err)
		}
	}
	switch {
	case s.Digests == nil && (s.Kind != "" || s.URL == "" && len(s.Command) == 0):
		return errors.New("it has no digests")
	case s.Profile != observation.Bare && s.Profile != observation.Full:
		return errors.New("its profile must be bare or full")
	case s.Surface == nil:
		return nil
	}
	_, err := listOf(s.Surface)
	return err
}

// lineOf finds the line on which the lock gives a server's name or a resource's URL.
func (l *lockFile) lineOf(field, value string) int {
	quoted, _ := encodeJSON(value)
	return max(l.lines[fmt.Sprintf("%q: %s", field, bytes.TrimSpace(quoted))], 1)
}

func indexLines(text []byte) map[string]int {
	lines, number := map[string]int{}, 0
	for line := range bytes.Lines(text) {
		number++
		if bytes.HasPrefix(line, []byte(`      "name"`)) || bytes.HasPrefix(line, []byte(`      "url"`)) {
			field := string(bytes.Trim(line, " ,\r\n"))
			lines[field] = cmp.Or(lines[field], number)
		}
	}
	return lines
}
