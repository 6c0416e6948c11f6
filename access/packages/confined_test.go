package packages

import (
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed/registries"
)

func TestARefusalOfTheUsersOwnRegistryIsNotPutDownToThePackage(t *testing.T) {
	registries.Need(t, "npm")
	reg := registries.Start(t).Use(t)
	store := &Store{confined: &confinement{trusted: true, registries: []string{strings.TrimPrefix(reg.URL, "http://")}}}
	_, err := store.Resolve(t.Context(), Command{Spec: Spec{Ecosystem: NPM, Name: "tides"}})
	if ReasonOf(err) != RegistryUnavailable || !strings.Contains(err.Error(), "--allow-net") || reg.Requests.Load() > 0 {
		t.Errorf("after %d requests: %v", reg.Requests.Load(), err)
	}
}
