package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// file is one entry of an archive. Its name has slashes.
type file struct {
	name    string
	mode    fs.FileMode
	content []byte
}

func readFile(name, path string) (file, error) {
	content, err := os.ReadFile(path)
	return file{name, 0o644, content}, err
}

type platform struct{ os, arch string }

func parsePlatforms(names []string) (platforms []platform, err error) {
	for _, name := range names {
		system, arch, _ := strings.Cut(name, "/")
		if system == "" || arch == "" {
			return nil, fmt.Errorf("the platform %q is not of the form OS/ARCH, such as linux/amd64", name)
		}
		platforms = append(platforms, platform{system, arch})
	}
	if platforms == nil {
		return nil, errors.New("name at least one platform, such as linux/amd64")
	}
	return platforms, nil
}

// goCommand returns a go command for this platform, with every setting that shapes the binary fixed.
func (p platform) goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+p.os, "GOARCH="+p.arch, "CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false",
		"GOAMD64=v1", "GOARM64=v8.0", "GOEXPERIMENT=", "GOFIPS140=off", "GOWORK=off")
	return cmd
}

func (p platform) binaryName() string {
	if p.os == "windows" {
		return "lookout.exe"
	}
	return "lookout"
}

// build compiles lookout below scratch, unless it is there already, and returns its path. The
// binary is told its version, so that a later tag does not change its bytes.
func (p platform) build(r release, scratch string) (string, error) {
	const suite = "github.com/mcplookout/lookout/internal/suite"
	path := filepath.Join(scratch, p.os+"-"+p.arch, p.binaryName())
	flags := fmt.Sprintf("-ldflags=-s -w -X %s.version=%s -X %s.commit=%s", suite, r.version, suite, r.commit)
	_, err := output(p.goCommand("build", flags, "-o", path, "./cmd/lookout"))
	return path, err
}

// files returns what only this platform's archive holds.
func (p platform) files(r release, scratch string) ([]file, error) {
	path, err := p.build(r, scratch)
	if err != nil {
		return nil, err
	}
	binary, err := readFile(p.binaryName(), path)
	if err != nil {
		return nil, err
	}
	binary.mode = 0o755
	files, err := p.licences()
	if err == nil && p.os == "linux" {
		var unit file
		unit, err = readFile("lookout.service", "packaging/lookout.service")
		files = append(files, unit)
	}
	return append(files, binary), err
}

// commonFiles returns what every archive holds: the manual and the completions.
func commonFiles(r release, scratch string) ([]file, error) {
	var files []file
	for _, top := range []string{"AGENTS.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "README.md", "SECURITY.md", "checks.json", "docs", "attest/sign/schema"} {
		err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
				return err
			}
			page, err := readFile(filepath.ToSlash(path), path)
			files = append(files, page)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	lookout, err := platform{runtime.GOOS, runtime.GOARCH}.build(r, scratch)
	if err != nil {
		return nil, err
	}
	for shell, name := range map[string]string{"bash": "lookout.bash", "zsh": "_lookout", "fish": "lookout.fish", "powershell": "lookout.ps1"} {
		cmd := exec.Command(lookout, "completion", shell)
		cmd.Env = []string{} // a LOOKOUT_ variable could change the script
		script, err := output(cmd)
		if err != nil {
			return nil, err
		}
		files = append(files, file{"completions/" + name, 0o644, []byte(script)})
	}
	return files, nil
}
