package ring

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/mcplookout/lookout/keys"
)

// Handover is a retiring key's signature over its successor. Anyone who can edit a key document
// can add a key to it, but only the holder of the old key can make a handover.
type Handover struct {
	From      string `json:"from"`
	To        string `json:"to"`
	Signature []byte `json:"signature"`
}

// Handovers returns the handovers to the ring's keys, oldest first.
func (r *Ring) Handovers() ([]Handover, error) {
	document, err := r.Document()
	if err != nil {
		return nil, err
	}
	handovers := []Handover{}
	for _, key := range document.Keys {
		path := r.path(key.ID + handoverSuffix)
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var handover Handover
		if err == nil {
			err = json.Unmarshal(data, &handover)
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", path, err)
		}
		handovers = append(handovers, handover)
	}
	return handovers, nil
}

// Verify reports whether the handover is from's signature over both keys, the end of from's
// validity and the start of to's.
func (h Handover) Verify(from, to keys.Key) bool {
	if h.From != from.ID || h.To != to.ID || from.ValidUntil == nil {
		return false
	}
	public := from.Public()
	return public != nil && ed25519.Verify(public, handoverText(from, to), h.Signature)
}

func newHandover(from *Signer, to keys.Key) Handover {
	return Handover{From: from.key.ID, To: to.ID, Signature: from.Sign(handoverText(from.key, to))}
}

// handoverText can be neither a DSSE message nor a checkpoint, whose second line is a number.
func handoverText(from, to keys.Key) []byte {
	return fmt.Appendf(nil, "lookout key handover v1\nfrom %s until %s\nto %s since %s\n",
		from.SPKISHA256, from.ValidUntil.UTC().Format(time.RFC3339Nano),
		to.SPKISHA256, to.ValidFrom.UTC().Format(time.RFC3339Nano))
}
