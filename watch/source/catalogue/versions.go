package catalogue

import (
	"time"

	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/source/registry"
)

// maxDeletedVersions bounds what is carried from page to page, and stored after each.
const maxDeletedVersions = 1000

// versions is what a pass has read of one name.
type versions struct {
	Name string `json:"name"`
	// Best is the version that stands for the listing: the latest, or else the newest that is not deleted.
	Best *registry.Record `json:"best,omitempty"`
	// Deleted maps each deleted version to the registry's message about it.
	Deleted   map[string]string `json:"deleted,omitempty"`
	First     time.Time         `json:"first,omitzero"`
	Defective bool              `json:"defective,omitempty"`
}

func (v *versions) add(record registry.Record) {
	if record.Defect != "" {
		v.Defective = true
		return
	}
	v.First = earliest(v.First, record.Details.PublishedAt)
	switch {
	case record.Status == store.Deleted && len(v.Deleted) >= maxDeletedVersions:
		v.Defective = true // so that a known listing stays as it is, unless its latest version is read
	case record.Status == store.Deleted:
		if v.Deleted == nil {
			v.Deleted = map[string]string{}
		}
		v.Deleted[record.Details.Version] = record.Details.StatusMessage
	case v.Best == nil, record.Latest && !v.Best.Latest,
		record.Latest == v.Best.Latest && !record.Details.PublishedAt.Before(v.Best.Details.PublishedAt):
		v.Best = &record
	}
}

func (v *versions) hasLatest() bool { return v.Best != nil && v.Best.Latest }

// group gathers a page's records by name, adding to the name that the page before left open.
// The last group is that of the last record.
func group(open *versions, records []registry.Record) []*versions {
	var groups []*versions
	index := map[string]int{}
	if open != nil {
		groups, index[open.Name] = append(groups, open), 0
	}
	last := len(groups) - 1
	for _, record := range records {
		if record.Name == "" {
			continue
		}
		i, known := index[record.Name]
		if !known {
			i = len(groups)
			groups, index[record.Name] = append(groups, &versions{Name: record.Name}), i
		}
		groups[i].add(record)
		last = i
	}
	if end := len(groups) - 1; last != end {
		groups[last], groups[end] = groups[end], groups[last]
	}
	return groups
}

// earliest ignores a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
