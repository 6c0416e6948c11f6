package record

import (
	"maps"
	"net/http"
	"slices"

	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
)

// requestFor says how to ask for a resource, given what it has answered before.
func requestFor(resource store.Resource) x402.Resource {
	request, seen := resource.Request, resource.Seen
	if resource.Tracked && !resource.WholeHost {
		request.MethodGuessed = false
	}
	if seen == nil || len(seen.Terms) == 0 {
		return request
	}
	// A method that has drawn terms is no longer a guess.
	request.MethodGuessed = false
	// Terms can be compared only for the same request, so a catalogue's new examples wait until the
	// old ones are rejected. That rejection is of our making.
	if !sameExamples(examplesOf(request), seen.Examples) && !rejected(seen.Result) {
		request.Query, request.Path, request.MethodGuessed = seen.Examples.Query, seen.Examples.Path, true
	}
	return request
}

func rejected(result x402.Result) bool {
	status := result.StatusCode
	return status != nil && *status/100 == 4 && *status != http.StatusTooManyRequests && !result.Valid()
}

// examplesSent returns the examples of the request that a result answers.
func examplesSent(requests []x402.Resource, result x402.Result) store.Examples {
	for _, request := range requests {
		if request.URL == result.URL && request.Method == result.Method {
			return examplesOf(request)
		}
	}
	return store.Examples{}
}

func examplesOf(request x402.Resource) store.Examples {
	if request.Method != http.MethodGet {
		return store.Examples{Path: request.Path} // a POST carries no example query
	}
	return store.Examples{Query: request.Query, Path: request.Path}
}

func sameExamples(a, b store.Examples) bool {
	return maps.Equal(a.Path, b.Path) && maps.EqualFunc(a.Query, b.Query, slices.Equal)
}
