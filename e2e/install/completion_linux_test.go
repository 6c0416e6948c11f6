package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

const bashCompletion = "/usr/share/bash-completion/bash_completion"

// Each script prints what its shell offers at the end of the line in $LINE.
var completers = map[string]string{
	"fish": `lookout completion fish | source; complete --do-complete $LINE | string replace --regex '\t.*' ''`,
	"bash": `source ` + bashCompletion + `; source <(lookout completion bash)
		read -ra COMP_WORDS <<<"$LINE"; [[ $LINE == *" " ]] && COMP_WORDS+=("")
		COMP_LINE=$LINE COMP_POINT=${#LINE} COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_TYPE=37
		__start_lookout; printf '%s\n' "${COMPREPLY[@]}"`,
}

func TestCompletionInRealShells(t *testing.T) {
	t.Parallel()
	need(t, "bash", "fish")
	if _, err := os.Stat(bashCompletion); err != nil {
		testbed.Missing(t, "bash-completion")
	}
	lookout, home := harness.New(t), t.TempDir()
	lookout.Run("track", "http://127.0.0.1:1/mcp", "--name", "acme/tides")
	must(t, os.Mkdir(filepath.Join(home, "folder"), 0o755))
	must(t, os.WriteFile(filepath.Join(home, "file.json"), nil, 0o644))

	for shell, script := range completers {
		lines := map[string]string{
			"lookout hist":              "history",
			"lookout serve --role w":    "worker",
			"lookout report a":          "acme/tides",
			"lookout serve --workers f": "",
		}
		if shell == "fish" { // bash leaves files to readline, which needs a terminal
			lines["lookout diff fi"] = "file.json"
		} else {
			lines["lookout list --data f"] = "folder"
		}
		for line, want := range lines {
			cmd := exec.Command(shell, "-c", script)
			cmd.Dir = home
			cmd.Env = []string{"LINE=" + line, "HOME=" + home, "LOOKOUT_DATA=" + lookout.Data, "PATH=" + filepath.Dir(harness.Binary(t)) + ":" + os.Getenv("PATH")}
			// Finding nothing is a failure to fish.
			if got, _ := cmd.Output(); strings.TrimSpace(string(got)) != want {
				t.Errorf("%s offers %q for %q, want %q", shell, got, line, want)
			}
		}
	}
}
