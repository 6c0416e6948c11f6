package registries

import (
	"encoding/json"
	"net/http"
	"strings"
)

// KeepImage gives the container engine an image of its own, with the references by which it was pulled.
func (r *Registries) KeepImage(image string, pulledAs ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.local[image] = append([]string{}, pulledAs...)
}

// serveEngine is as much of Docker's API as "docker image inspect" needs, so that no test asks a real engine.
func (r *Registries) serveEngine(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w.Header().Set("Api-Version", "1.44")
	w.Header().Set("Content-Type", "application/json")
	_, image, inspects := strings.Cut(strings.TrimSuffix(req.URL.Path, "/json"), "/images/")
	if pulledAs, kept := r.local[image]; kept {
		_ = json.NewEncoder(w).Encode(map[string][]string{"RepoTags": {image}, "RepoDigests": pulledAs})
	} else if inspects {
		w.WriteHeader(http.StatusNotFound)
		_ = json.NewEncoder(w).Encode(map[string]string{"message": "No such image: " + image})
	}
}
