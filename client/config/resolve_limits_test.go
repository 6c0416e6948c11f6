package config

import (
	"strings"
	"testing"
)

func TestANamedFileOver64KiBIsRefusedAndNeverCut(t *testing.T) {
	places, largest := testPlaces(t, nil), "A="+strings.Repeat("a", 64<<10-2)
	write(t, places.Project, "largest", largest)
	write(t, places.Project, "over", largest+"a")
	resolver := NewResolver(places, File{}, true)
	for form, read := range map[string]func(name string) (string, error){
		"a reference": func(name string) (string, error) {
			return resolver.ForNetwork(OpenCode.dialect().parse("{file:" + name + "}"))
		},
		"an envFile": func(name string) (string, error) {
			settings, err := resolver.EnvFile(plain(name))
			return strings.Join(settings, "\n"), err
		},
	} {
		if got, err := read("largest"); got != largest || err != nil {
			t.Errorf("%s at the limit: %d bytes, %v", form, len(got), err)
		}
		if got, err := read("over"); got != "" || err == nil || !strings.Contains(err.Error(), "limit of 65536 bytes") {
			t.Errorf("%s past the limit: %d bytes, %v", form, len(got), err)
		}
	}
}
