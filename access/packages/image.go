package packages

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/netip"
	"os"
	"path"
	"runtime"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/mcplookout/lookout/internal/netguard"
)

// imageConfig is how an image says that it is to be started.
type imageConfig struct {
	Entrypoint, Cmd, Env []string
	Dir                  string
}

// anywhere lets the user's settings or a config name a registry at any but a link-local or metadata address.
func anywhere() netguard.Policy {
	return netguard.Policy{ProxyByName: true, Allow: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}}
}

func (s *Store) fetchImage(ctx context.Context, spec Spec) (*remote.Descriptor, error) {
	ref, err := name.ParseReference(spec.written())
	if err != nil {
		return nil, err
	}
	options := []remote.Option{
		remote.WithContext(ctx), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}),
		remote.WithRetryBackoff(remote.Backoff{Duration: 300 * time.Millisecond, Steps: 2}),
	}
	if s.Transport == nil {
		options = append(options, remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(anywhere().Client().Transport))
	} else {
		if s.confined != nil && s.confined.trusted {
			options = append(options, remote.WithAuthFromKeychain(authn.DefaultKeychain))
		}
		options = append(options, remote.WithTransport(s.Transport))
	}
	found, err := remote.Get(ref, options...)
	return found, imageFailure(ctx, err)
}

func imageFailure(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, ours := errors.AsType[*Error](err); ours {
		return err
	}
	if _, local := errors.AsType[*fs.PathError](err); local {
		return failure(NotInstalled, "the image could not be unpacked: %s", quotable(err.Error()))
	}
	refusal, answered := errors.AsType[*transport.Error](err)
	switch {
	case answered && refusal.StatusCode == http.StatusNotFound:
		return failure(NotFound, "the registry does not have it, or has withdrawn it")
	case answered && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden):
		return failure(RegistryUnavailable, "the registry does not have it, or wants a login (docker login)")
	case containsAny(err.Error(), "error verifying", "does not match requested digest"):
		return failure(DigestMismatch, "the registry sent bytes that do not have the digest that was expected")
	case containsAny(err.Error(), "no child with platform"):
		return failure(Unsupported, "it has no image for linux/%s", runtime.GOARCH)
	}
	return failure(RegistryUnavailable, "the registry did not answer, or refused (%s)", quotable(err.Error()))
}

// resolveImage takes the digest of the index, which is the same on every platform.
func (r *Resolved) resolveImage(ctx context.Context) (*Tree, error) {
	spec := r.command.Spec
	found, err := r.store.fetchImage(ctx, spec)
	if err != nil {
		return nil, err
	}
	tag, _, _ := strings.Cut(spec.Version, "@")
	return &Tree{Package: Package{Ecosystem: OCI, Name: spec.Name, Version: cmp.Or(tag, "latest"), Digest: found.Digest.String()}}, nil
}

func (r *Resolved) installImage(ctx context.Context, dir string) (*imageConfig, error) {
	found, err := r.store.fetchImage(ctx, Spec{Ecosystem: OCI, Name: r.Tree.Name, Version: r.Tree.Digest})
	if err != nil {
		return nil, err
	}
	image, err := found.Image()
	if err != nil {
		return nil, imageFailure(ctx, err)
	}
	file, err := image.ConfigFile()
	if err != nil {
		return nil, imageFailure(ctx, err)
	}
	if file.OS != "linux" || file.Architecture != runtime.GOARCH {
		return nil, failure(Unsupported, "it has no image for linux/%s", runtime.GOARCH)
	}
	files := mutate.Extract(image)
	defer files.Close()
	config := &imageConfig{file.Config.Entrypoint, file.Config.Cmd, file.Config.Env, file.Config.WorkingDir}
	return config, imageFailure(ctx, unpack(files, dir, r.store.maxInstall()))
}

// unpack makes the links last, so that nothing is written through one. Devices, owners and set-id
// bits are left out.
func unpack(archive io.Reader, dir string, room int64) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var hard, symbolic []*tar.Header
	limit := room
	for entries := tar.NewReader(archive); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if room -= header.Size + blockSize; room < 0 {
			return errTooLarge(limit)
		}
		header.Name = inImage(header.Name)
		if err := root.MkdirAll(path.Dir(header.Name), 0o755); err != nil {
			return err
		}
		switch header.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(header.Name, 0o755)
		case tar.TypeReg:
			err = unpackFile(root, header, entries)
		case tar.TypeLink:
			hard = append(hard, header)
		case tar.TypeSymlink:
			symbolic = append(symbolic, header)
		}
		if err != nil {
			return err
		}
	}
	// A link fails where a later layer has replaced it or its target.
	for _, link := range hard {
		_ = root.Link(inImage(link.Linkname), link.Name)
	}
	for _, link := range symbolic {
		_ = root.Symlink(link.Linkname, link.Name)
	}
	// A layer's digest is checked only at the very end of the stream.
	_, err = io.Copy(io.Discard, archive)
	return err
}

func inImage(name string) string { return cmp.Or(path.Join("/", name)[1:], ".") }

func unpackFile(root *os.Root, header *tar.Header, content io.Reader) error {
	f, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(header.Mode)&0o111|0o644)
	if errors.Is(err, fs.ErrExist) { // the upper layers come first
		return nil
	} else if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	// Python trusts its bytecode only while the source keeps its date.
	return errors.Join(err, f.Close(), root.Chtimes(header.Name, time.Time{}, header.ModTime))
}
