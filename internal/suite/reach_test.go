package suite

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// A replay under the same digest must give the same states, so the code that judges may use
// nothing of ours from outside the digest that could decide one.
func TestJudgingStaysWithinTheDigest(t *testing.T) {
	harmless := []string{
		"suite.Defined", // reads checks.json, which is in the digest
		"text.Line",     // words a message
	}
	judging := []string{"internal/canon", "probe/availability", "probe/x402", "probe/check", "probe/compat", "probe/hygiene", "probe/internal/wire", "probe/observation", "toolset"}
	judges := func(name string) bool {
		return slices.ContainsFunc(judging, func(dir string) bool { return strings.HasPrefix(name+"/", dir+"/") })
	}
	var used []string
	for _, dir := range judging {
		err := fs.WalkDir(os.DirFS(testbed.Root()), dir, func(name string, _ fs.DirEntry, err error) error {
			if name == "probe/x402/unpaid" {
				return fs.SkipDir // it sends requests, and judges nothing
			}
			if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path.Join(testbed.Root(), name), nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for _, imported := range file.Imports {
				if ours, ok := strings.CutPrefix(strings.Trim(imported.Path.Value, `"`), modulePath+"/"); ok && !judges(ours) {
					if imported.Name != nil {
						ours = imported.Name.Name
					}
					used = append(used, namesFrom(file, path.Base(ours))...)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	slices.Sort(used)
	if used = slices.Compact(used); !slices.Equal(used, harmless) {
		t.Errorf("judging uses %v from outside the digest, want only %v", used, harmless)
	}
}

func namesFrom(file *ast.File, pkg string) (names []string) {
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if name, ok := selector.X.(*ast.Ident); ok && name.Name == pkg {
				names = append(names, pkg+"."+selector.Sel.Name)
			}
		}
	}
	return names
}
