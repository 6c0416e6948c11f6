package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/browser"

	"github.com/mcplookout/lookout/access/login"
)

// approver sends the person to a login's page. The browser's answer comes to a port of ours, or,
// from another machine, is pasted.
func (a *app) approver(noBrowser bool) func(context.Context, *login.Approval) error {
	pasted := sync.OnceValue(func() <-chan string {
		lines := make(chan string)
		go func() {
			defer close(lines)
			for scanner := bufio.NewScanner(a.stdin); scanner.Scan(); {
				if line := strings.TrimSpace(scanner.Text()); line != "" {
					lines <- line
				}
			}
		}()
		return lines
	})
	return func(ctx context.Context, approval *login.Approval) error {
		if noBrowser {
			fmt.Fprintf(a.stderr, "\nOpen this address in a browser:\n\n%s\n\n", approval.URL)
		} else {
			fmt.Fprintf(a.stderr, "\nOpening your browser at:\n\n%s\n\n", approval.URL)
			err := openBrowser(approval.URL)
			if err == nil || ctx.Err() != nil {
				return nil //nolint:nilerr // the login has ended, and says how
			}
			fmt.Fprintf(a.stderr, "No browser opened (%v), so open the address yourself.\n", err)
		}
		fmt.Fprintln(a.stderr, "If the browser ends at a page that does not load, paste that page's address here.")
		var mistake error
		for {
			select {
			case <-ctx.Done():
				return nil
			case line, open := <-pasted():
				if !open {
					return mistake // with no input at all, the port is still awaited
				}
				if mistake = approval.Deliver(line); mistake == nil {
					return nil
				}
				fmt.Fprintf(a.stderr, "Try again: %v.\n", mistake)
			}
		}
	}
}

// openBrowser follows the convention of BROWSER: commands to try in turn, where %s is the address.
func openBrowser(url string) (err error) {
	choices := filepath.SplitList(strings.TrimSpace(os.Getenv("BROWSER")))
	if len(choices) == 0 {
		browser.Stdout, browser.Stderr = nil, nil
		return browser.OpenURL(url)
	}
	for _, choice := range choices {
		words := strings.Fields(choice)
		if _, err := exec.LookPath(choice); err == nil || len(words) == 0 {
			words = []string{choice}
		}
		if !slices.ContainsFunc(words[1:], func(word string) bool { return strings.Contains(word, "%s") }) {
			words = append(words, "%s")
		}
		for i := 1; i < len(words); i++ {
			words[i] = strings.ReplaceAll(words[i], "%s", url)
		}
		if err = exec.Command(words[0], words[1:]...).Run(); err == nil {
			break
		}
	}
	return err
}
