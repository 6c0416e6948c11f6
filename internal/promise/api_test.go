package promise

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

const module = "github.com/mcplookout/lookout"

func TestPromisedGoAPI(t *testing.T) {
	var facts []string
	for _, pkg := range publicPackages(t) {
		api := api{pkg: pkg}
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				api.object(object)
			}
		}
		facts = append(facts, api.facts...)
	}
	for _, fact := range facts {
		if strings.Contains(fact, "internal/") {
			t.Errorf("an outside program cannot name the type in: %s", fact)
		}
	}
	Hold(t, "go", facts)
}

// publicPackages loads what the compiler exports of each package that an outside program can import.
func publicPackages(t *testing.T) (public []*types.Package) {
	list := func(args ...string) []string {
		cmd := exec.Command("go", append([]string{"list"}, args...)...)
		cmd.Dir, cmd.Stderr = testbed.Root(), t.Output()
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Split(strings.TrimSpace(string(out)), "\n")
	}
	var paths []string
	for _, path := range list("-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...") {
		if path != "" && !strings.Contains(path, "/internal/") {
			paths = append(paths, path)
		}
	}
	exports := map[string]string{}
	for _, line := range list(append([]string{"-export", "-f", "{{.ImportPath}}\t{{.Export}}\t{{.Dir}}"}, paths...)...) {
		fields := strings.Split(line, "\t")
		exports[fields[0]] = fields[1]
		// Reading the folder makes go test run this again when a file in it changes.
		if _, err := os.ReadDir(fields[2]); err != nil {
			t.Fatal(err)
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		public = append(public, pkg)
	}
	return public
}

// api collects the facts of one package.
type api struct {
	pkg   *types.Package
	facts []string
}

func (a *api) add(format string, args ...any) {
	a.facts = append(a.facts, shortPath(a.pkg)+": "+fmt.Sprintf(format, args...))
}

func shortPath(pkg *types.Package) string {
	return strings.TrimPrefix(pkg.Path(), module+"/")
}

func (a *api) object(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		a.add("const %s %s = %s", object.Name(), a.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		a.add("var %s %s", object.Name(), a.spell(object.Type()))
	case *types.Func:
		a.add("%s %s", object.Name(), a.spell(object.Type()))
	case *types.TypeName:
		a.namedType(object)
	}
}

func (a *api) namedType(object *types.TypeName) {
	name, typ := object.Name(), object.Type()
	if object.IsAlias() {
		a.add("type %s = %s", name, a.spell(types.Unalias(typ)))
		return
	}
	switch underlying := typ.Underlying().(type) {
	case *types.Struct:
		a.add("type %s struct", name)
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Exported() {
				a.add("%s.%s %s", name, field.Name(), strings.TrimSpace(a.spell(field.Type())+" "+jsonName(underlying.Tag(i))))
				if field.Embedded() {
					a.add("%s embeds %s", name, field.Name())
				}
			}
		}
	default:
		// An interface stands in one line, because a new method would break those who implement it.
		a.add("type %s %s", name, a.spell(underlying))
	}
	if types.Comparable(typ) {
		a.add("%s is comparable", name)
	}
	ofValue := types.NewMethodSet(typ)
	for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		if function := method.Obj(); function.Exported() && function.Pkg() == a.pkg {
			receiver := "*" + name
			if ofValue.Lookup(function.Pkg(), function.Name()) != nil {
				receiver = name
			}
			a.add("(%s).%s %s", receiver, function.Name(), a.spell(function.Type()))
		}
	}
}

func jsonName(tag string) string {
	if name, ok := reflect.StructTag(tag).Lookup("json"); ok {
		return "json:" + name
	}
	return ""
}

// spell writes a type without the names of its parameters, which no caller depends on.
func (a *api) spell(typ types.Type) string {
	if signature, ok := typ.(*types.Signature); ok && signature.TypeParams() == nil {
		typ = types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	}
	return types.TypeString(typ, func(pkg *types.Package) string {
		if pkg == a.pkg {
			return ""
		}
		return shortPath(pkg)
	})
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for variable := range tuple.Variables() {
		variables = append(variables, types.NewParam(token.NoPos, nil, "", variable.Type()))
	}
	return types.NewTuple(variables...)
}
