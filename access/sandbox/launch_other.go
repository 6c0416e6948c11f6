//go:build !linux && !darwin

package sandbox

import (
	"errors"

	"github.com/mcplookout/lookout/probe"
)

const remedy = "On Windows, run Lookout in WSL 2 with bubblewrap installed."

func systemFiles() []string { return nil }

func launch(Job) (*probe.Launch, error) { return nil, errors.New("Lookout has none for this system") } //nolint:staticcheck // a name
