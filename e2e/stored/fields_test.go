package stored

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

var update = flag.Bool("update", false, "add today's stored JSON fields to "+fieldsFile)

const fieldsFile = "fields.golden"

// storing names the folders whose types are written to the archive, a lock, a key ring, a login or a state file.
var storing = []string{"access", "attest", "client", "keys", "probe", "score", "store", "watch"}

// A fixture holds only the fields that its story happened to fill. This covers the others: one that
// is no longer decoded would be lost without an error.
func TestEveryStoredFieldIsStillRead(t *testing.T) {
	today := map[string]bool{}
	for _, folder := range storing {
		for _, name := range jsonFields(folder) {
			today[folder+" "+name] = true
		}
	}
	for line := range strings.Lines(string(testbed.Must(os.ReadFile(fieldsFile)))) {
		if field := strings.TrimSpace(line); !today[field] {
			t.Fatalf("a release stored a JSON field that no type reads now: %s", field)
		}
	}
	if *update {
		testbed.Check(os.WriteFile(fieldsFile, []byte(strings.Join(slices.Sorted(maps.Keys(today)), "\n")+"\n"), 0o644))
	}
}

func jsonFields(folder string) (names []string) {
	testbed.Check(filepath.WalkDir(filepath.Join(testbed.Root(), folder), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		for node := range ast.Preorder(testbed.Must(parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution))) {
			if field, ok := node.(*ast.Field); ok && field.Tag != nil {
				tag := reflect.StructTag(testbed.Must(strconv.Unquote(field.Tag.Value)))
				if name, _, _ := strings.Cut(tag.Get("json"), ","); name != "" && name != "-" {
					names = append(names, name)
				}
			}
		}
		return nil
	}))
	return names
}
