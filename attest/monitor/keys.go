package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/keys/ring"
)

// compareKeys demands that every pinned key is still listed as it was, and that each new key is
// the end of a chain of handovers from the key that was active. A key that was pinned as retired or
// revoked vouches for nothing: its private half may have been stolen since.
func (c *comparison) compareKeys(ctx context.Context, site observatory) error {
	pinned, served := c.Remembered.Keys, c.Served.Keys
	if pinned == nil {
		return nil
	}
	var holders []keys.Key
	for _, was := range pinned.Keys {
		if now, listed := served.Find(was.ID); !listed {
			c.find(SwappedKey, "pinned key %s is no longer listed", was.ID)
		} else if c.compareKey(was, now); was.Active() {
			holders = append(holders, now)
		}
	}
	added := slices.DeleteFunc(slices.Clone(served.Keys), func(key keys.Key) bool {
		_, known := pinned.Find(key.ID)
		return known
	})
	if len(added) > 0 {
		var err error
		if c.Handovers, err = site.handovers(ctx); err != nil && len(c.result.Findings) == 0 {
			return err
		}
	}
	handoversTo := map[string][]ring.Handover{}
	for _, handover := range c.Handovers {
		handoversTo[handover.To] = append(handoversTo[handover.To], handover)
	}
	unvouched := false
	for _, key := range added {
		i := slices.IndexFunc(holders, func(holder keys.Key) bool {
			return slices.ContainsFunc(handoversTo[key.ID], func(h ring.Handover) bool { return h.Verify(holder, key) })
		})
		if i < 0 {
			unvouched = true
			c.find(SwappedKey, "key %s is new, and the key that was active signed no handover to it", key.ID)
			continue
		}
		c.notice("key %s handed over to key %s", holders[i].ID, key.ID)
		if holders[i].RevokedAt != nil {
			c.notice("a thief of key %s could have signed that handover too; confirm key %s with the operator", holders[i].ID, key.ID)
		}
		holders[i] = key
	}
	for _, holder := range holders {
		if holder.ValidUntil != nil && !unvouched {
			c.find(SwappedKey, "key %s was retired without a handover", holder.ID)
		}
	}
	return nil
}

// holdToGiven keeps a key document that came some other way from being ignored after the first check.
func (c *comparison) holdToGiven(given *keys.Document) {
	if given == nil {
		return
	}
	for _, key := range given.Keys {
		if served, _ := c.Served.Keys.Find(key.ID); served.SPKISHA256 != key.SPKISHA256 {
			c.find(SwappedKey, "key %s of the given key document is not listed", key.ID)
		}
	}
}

func (c *comparison) compareKey(was, now keys.Key) {
	switch {
	case was.SPKISHA256 != now.SPKISHA256:
		c.find(SwappedKey, "the id of pinned key %s now names another key", was.ID)
	case !was.ValidFrom.Equal(now.ValidFrom) || !stillSays(was.ValidUntil, now.ValidUntil):
		c.find(SwappedKey, "the validity of pinned key %s was rewritten", was.ID)
	case !stillSays(was.RevokedAt, now.RevokedAt):
		c.find(SwappedKey, "the revocation of pinned key %s was removed or redated", was.ID)
	case was.RevokedAt == nil && now.RevokedAt != nil:
		c.notice("key %s was revoked at %s; nothing that it signed verifies any more", now.ID, now.RevokedAt.UTC().Format(time.RFC3339))
	}
}

// stillSays reports whether a date, once set, has stayed.
func stillSays(was, now *time.Time) bool { return was == nil || now != nil && was.Equal(*now) }
