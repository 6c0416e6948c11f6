package setup

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/mcplookout/lookout/client/config"
)

func checkTokenVariable(o Options) error {
	switch {
	case o.TokenEnv == "":
	case o.Stdio:
		return errors.New("--stdio needs no token")
	case !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(o.TokenEnv):
		return errors.New("--token-env takes the name of a variable, such as LOOKOUT_TOKEN; the token itself does not belong in a config")
	}
	return nil
}

// withToken follows the edit that writes Lookout's entry by one that has the client send the token in a variable.
func withToken(file config.File, o Options, withEntry func(string) (string, error)) func(string) (string, error) {
	if o.TokenEnv == "" {
		return withEntry
	}
	places := o.Places
	places.Project = ""
	own := func(text string) (config.Entry, error) {
		entries, err := places.Parse(file, []byte(text))
		for _, e := range entries {
			if e.Name == ServerName && e.Remote() {
				return e, err
			}
		}
		return config.Entry{}, errors.Join(err, errors.New("the entry has no URL to send a token to; give --url"))
	}
	return func(text string) (string, error) {
		text, err := withEntry(text)
		if err != nil {
			return "", err
		}
		entry, err := own(text)
		if err != nil {
			return "", err
		}
		if file.Client != config.Codex {
			variable := "${" + o.TokenEnv + "}"
			switch file.Client {
			case config.Cursor, config.VSCode, config.Windsurf, config.Cline:
				variable = "${env:" + o.TokenEnv + "}"
			case config.OpenCode:
				variable = "{env:" + o.TokenEnv + "}"
			default:
			}
			return setJSON(text, []string{serverMap(file.Client), ServerName, "headers", "Authorization"}, quote("Bearer "+variable))
		}
		line := "bearer_token_env_var = " + quote(o.TokenEnv)
		lines := strings.SplitAfter(text, "\n")
		table, _, _ := strings.Cut(strings.Join(lines[entry.Line:], ""), "\n[")
		if strings.Contains(table, line) {
			return text, nil
		}
		edited := strings.Join(lines[:entry.Line], "") + inLineEndsOf(text, line+"\n") + strings.Join(lines[entry.Line:], "")
		if after, err := own(edited); err != nil || sendsCredentials(&entry) || !sendsCredentials(&after) {
			return "", fmt.Errorf("the entry on line %d cannot be edited safely; give it this key by hand:\n%s", entry.Line, line)
		}
		return edited, nil
	}
}
