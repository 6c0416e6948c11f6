package compat

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// resolver follows the references of one schema. It knows no other document.
type resolver struct {
	root *node
	// indexes spare scanning a large object for each reference into it.
	indexes map[*canon.Field]map[string]canon.Value
	// targets spares reading a long reference again for each one that leads to it.
	targets map[*canon.Field]*node
	// anchors and hasIDs are read when the first reference needs them.
	anchors map[string]*node
	hasIDs  bool
}

func newResolver(root *node) *resolver {
	return &resolver{root: root, targets: map[*canon.Field]*node{}}
}

// pointerSteps splits a reference such as #/$defs/Leg.
func pointerSteps(ref string) (steps []string, isPointer bool) {
	if ref == "#" || ref == "#/" {
		return nil, true
	}
	pointer, isPointer := strings.CutPrefix(ref, "#/")
	if !isPointer {
		return nil, false
	}
	for _, step := range strings.SplitN(pointer, "/", canon.MaxDepth+1) {
		if decoded, err := url.PathUnescape(step); err == nil {
			step = decoded
		}
		steps = append(steps, strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
	}
	return steps, true
}

// target gives where the $ref of a node leads, or nil if that is not known.
func (r *resolver) target(from *node) *node {
	key := &from.Fields()[0]
	found, known := r.targets[key]
	if !known {
		found = r.resolve(from)
		r.targets[key] = found
	}
	return found
}

func (r *resolver) resolve(from *node) *node {
	ref := from.Get("$ref").Text()
	steps, isPointer := pointerSteps(ref)
	if !isPointer {
		r.readNames()
		return r.anchors[ref]
	}
	// An $id starts a document of its own, which the pointer is then read against.
	for base := from; base != nil; base = base.parent {
		if id := r.get(base.Value, "$id").Text(); base == r.root || id != "" && id[0] != '#' {
			if found := r.follow(base, steps); found != nil {
				return found
			}
		}
	}
	return nil
}

// dangles reports a $ref that surely leads nowhere. One that an $id may stand for is given the benefit of the doubt.
func (r *resolver) dangles(from *node) bool {
	ref := from.Get("$ref").Text()
	if ref == "" || r.target(from) != nil {
		return false
	}
	r.readNames()
	return ref[0] == '#' || !r.hasIDs && !strings.HasPrefix(ref, "http://json-schema.org/")
}

func (r *resolver) follow(n *node, steps []string) *node {
	for _, step := range steps {
		next := &node{Value: r.get(n.Value, step), parent: n, name: step, index: named}
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.Items()) {
			next.Value, next.index = n.Items()[i], i
		}
		if n = next; !n.Exists() {
			return nil
		}
	}
	return n
}

func (r *resolver) get(object canon.Value, key string) canon.Value {
	const large = 16
	fields := object.Fields()
	if len(fields) < large {
		return object.Get(key)
	}
	if r.indexes == nil {
		r.indexes = map[*canon.Field]map[string]canon.Value{}
	}
	index := r.indexes[&fields[0]]
	if index == nil {
		index = make(map[string]canon.Value, len(fields))
		for _, f := range fields {
			index[f.Key] = f.Value
		}
		r.indexes[&fields[0]] = index
	}
	return index[key]
}

func (r *resolver) readNames() {
	if r.anchors != nil {
		return
	}
	r.anchors = map[string]*node{}
	r.root.walk(func(n *node) {
		for _, keyword := range [...]string{"$anchor", "$dynamicAnchor"} {
			if anchor := n.Get(keyword).Text(); anchor != "" {
				r.anchors["#"+anchor] = n
			}
		}
		if id := n.Get("$id").Text(); id != "" {
			r.anchors[id], r.hasIDs = n, r.hasIDs || id[0] != '#'
		}
	})
}
