package suite

import (
	"runtime/debug"
	"testing"
)

func TestIdentify(t *testing.T) {
	const (
		hash   = "1a2b3c4d5e6f7a8b9c0d1a2b3c4d5e6f7a8b9c0d"
		pseudo = "v0.0.0-20260101000000-1a2b3c4d5e6f"
	)
	info := func(module, version, revision, modified string) *debug.BuildInfo {
		return &debug.BuildInfo{
			Main:     debug.Module{Path: module, Version: version},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: revision}, {Key: "vcs.modified", Value: modified}},
		}
	}
	for name, c := range map[string]struct {
		info *debug.BuildInfo
		want build
	}{
		"tagged":               {info(modulePath, "v1.2.3", hash, "false"), build{"1.2.3", hash}},
		"untagged":             {info(modulePath, pseudo, hash, "false"), build{Release + "+1a2b3c4d5e6f", hash}},
		"tagged and modified":  {info(modulePath, "v1.2.3+dirty", hash, "true"), build{Release + "+1a2b3c4d5e6f.modified", ""}},
		"never committed":      {info(modulePath, "(devel)", "", "true"), build{Release + "+modified", ""}},
		"downloaded at a tag":  {info(modulePath, "v1.2.3", "", ""), build{"1.2.3", ""}},
		"downloaded elsewhere": {info(modulePath, pseudo, "", ""), build{Release + "+1a2b3c4d5e6f", ""}},
		"no version control":   {info(modulePath, "(devel)", "", ""), build{Release, ""}},
		"no record":            {nil, build{Release, ""}},
		"another's program":    {info("example.com/other", "v9.0.0", hash, "false"), build{Release, ""}},
	} {
		if got := identify(c.info); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
