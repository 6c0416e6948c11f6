package catalogue

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/mcplookout/lookout/store"
)

const stateSetting = "registry_sync"

// state is what one sync leaves for the next.
type state struct {
	Registry string `json:"registry"`
	// Sweeps counts the full passes that were whole enough to judge absence by.
	Sweeps int64 `json:"sweeps"`
	// SweptAt is when the latest of them began.
	SweptAt time.Time `json:"swept_at,omitzero"`
	// Records is the size of the latest full pass that had any.
	Records int `json:"records"`
	// Watermark is a time up to which every update has been read.
	Watermark time.Time `json:"watermark,omitzero"`
	Pass      *pass     `json:"pass,omitempty"`
}

// pass is a reading of the registry that is under way, or was cut short.
type pass struct {
	Began time.Time `json:"began"`
	// Since is zero for a full pass.
	Since   time.Time `json:"since,omitzero"`
	Cursor  string    `json:"cursor"`
	Pages   int       `json:"pages"`
	Records int       `json:"records"`
	Defects int       `json:"defects"`
	Newest  time.Time `json:"newest,omitzero"`
	// Open is the last name read, whose versions may go on in the next page.
	Open *versions `json:"open,omitempty"`
}

func (p *pass) full() bool { return p.Since.IsZero() }

func loadState(ctx context.Context, settings store.Settings, registry string) (state, error) {
	var s state
	text, err := settings.Get(ctx, stateSetting)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &s)
	}
	if err != nil {
		return s, fmt.Errorf("reading where the last sync stopped: %w", err)
	}
	if s.Registry != registry {
		// Another registry has other cursors and another clock.
		s = state{Registry: registry, Sweeps: s.Sweeps, Records: s.Records}
	}
	return s, nil
}

func (s *state) save(ctx context.Context, settings store.Settings) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return settings.Set(ctx, stateSetting, string(text))
}
