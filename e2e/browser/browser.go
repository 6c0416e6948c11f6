// Package browser drives a headless Chromium, with scripts switched off in the pages.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/mcplookout/lookout/internal/testbed"
)

const timeout = 3 * time.Minute

// Browser is one tab. Its methods end the test when they fail. Selectors are CSS or XPath.
type Browser struct {
	t   testing.TB
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

// Start launches the Chromium that CHROMIUM names, or else the one on PATH. When the test ends it
// fails if a page broke its content security policy or asked another host for anything.
func Start(t testing.TB) *Browser {
	t.Helper()
	path := os.Getenv("CHROMIUM")
	for _, name := range []string{"chromium", "chromium-browser"} {
		if path == "" {
			path, _ = exec.LookPath(name)
		}
	}
	if path == "" {
		testbed.Missing(t, "Chromium, on PATH or named by CHROMIUM")
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(timeout), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("font-render-hinting", "none"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.*, EXCLUDE localhost"))
	b := &Browser{t: t}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator, chromedp.WithListener(b.listen))
	b.ctx = ctx
	t.Cleanup(func() {
		cancel()
		stop()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, complaint := range b.complaints {
			t.Error(complaint)
		}
	})
	// The first run owns the browser, so it must have no deadline.
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting %s: %v", path, err)
	}
	run(b, "switching scripts off", call(emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))
	b.Resize(1280, 800)
	return b
}

func (b *Browser) listen(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event := event.(type) {
	case *log.EventEntryAdded:
		if event.Entry.Source == log.EntrySourceSecurity {
			b.complaints = append(b.complaints, "the browser reports: "+event.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		if u, err := url.Parse(event.Request.URL); err != nil || u.Host != "" && u.Hostname() != "localhost" && !strings.HasPrefix(u.Host, "127.") {
			b.complaints = append(b.complaints, "a page asked for "+event.Request.URL)
		}
	}
}

func run[T any](b *Browser, doing string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, timeout)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%s: %v", doing, err)
	}
	return value
}

func call[P, R any](command cdp.Command[P, R], params P) chromedp.Action[R] {
	return func(ctx context.Context, t *chromedp.Target) (R, error) { return cdp.Call(ctx, t, command, params) }
}

// load does what leads to another page, waits for it, and returns its HTTP status.
func (b *Browser) load(doing string, action chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	return int(run(b, doing, func(ctx context.Context, _ *chromedp.Target) (*network.Response, error) {
		return chromedp.RunResponse(ctx, action)
	}).Status)
}

// Open loads a page and returns its HTTP status.
func (b *Browser) Open(address string) int {
	b.t.Helper()
	return b.load("opening "+address, chromedp.Navigate(address))
}

// Reload loads the page again.
func (b *Browser) Reload() {
	b.t.Helper()
	b.load("reloading", chromedp.Reload())
}

// Back goes to the page before.
func (b *Browser) Back() {
	b.t.Helper()
	b.load("going back", chromedp.NavigateBack())
}

// Follow clicks a link or a button that leads to another page, and returns that page's HTTP status.
func (b *Browser) Follow(selector string) int {
	b.t.Helper()
	return b.load("following "+selector, chromedp.Click(chromedp.JSPath(b.find(selector))))
}

// Click clicks something that loads no page.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	run(b, "clicking "+selector, chromedp.Click(chromedp.JSPath(b.find(selector))))
}

// Fill sets the value of a field or a select.
func (b *Browser) Fill(selector, value string) {
	b.t.Helper()
	b.Evaluate(fmt.Sprintf("%s.value = %q", b.find(selector), value), nil)
}

// Press types keys where the focus is. Package chromedp/kb names the special ones.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	run(b, "typing", chromedp.KeyEvent(keys))
}

// Enter presses that key, waits for the page that it leads to, and returns its HTTP status.
func (b *Browser) Enter() int {
	b.t.Helper()
	return b.load("pressing Enter", chromedp.KeyEvent("\r"))
}

// Text returns what the first match shows.
func (b *Browser) Text(selector string) (text string) {
	b.t.Helper()
	b.Evaluate(b.find(selector)+".innerText", &text)
	return text
}

// Shows fails the test unless the first match shows each of the texts.
func (b *Browser) Shows(selector string, texts ...string) {
	b.t.Helper()
	shown := strings.Join(strings.Fields(b.Text(selector)), " ")
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			b.t.Errorf("%s does not show %q, but:\n%s", selector, text, shown)
		}
	}
}

// Has reports whether anything matches.
func (b *Browser) Has(selector string) (has bool) {
	b.t.Helper()
	b.Evaluate(element(selector)+" !== null", &has)
	return has
}

// find fails at once where chromedp would wait: without scripts, nothing appears later.
func (b *Browser) find(selector string) string {
	b.t.Helper()
	if !b.Has(selector) {
		var shown string
		b.Evaluate(`location.href + "\n" + document.body.innerText`, &shown)
		b.t.Fatalf("nothing matches %s on %.2000s", selector, shown)
	}
	return element(selector)
}

func element(selector string) string {
	if strings.HasPrefix(selector, "//") {
		return fmt.Sprintf("document.evaluate(%q, document, null, XPathResult.FIRST_ORDERED_NODE_TYPE).singleNodeValue", selector)
	}
	return fmt.Sprintf("document.querySelector(%q)", selector)
}

// Evaluate asks the debugger for the value of an expression. into may be nil.
func (b *Browser) Evaluate(expression string, into any) {
	b.t.Helper()
	text := run(b, "evaluating "+expression, chromedp.Evaluate[string]("JSON.stringify("+expression+")"))
	if into == nil {
		return
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		b.t.Fatalf("evaluating %s: %v", expression, err)
	}
}

// Resize sets the window's size in CSS pixels.
func (b *Browser) Resize(width, height int64) {
	b.t.Helper()
	run(b, "resizing", chromedp.EmulateViewport(width, height))
}

// Prefer sets the colour scheme: "light" or "dark".
func (b *Browser) Prefer(scheme string) {
	b.t.Helper()
	run(b, "setting the colour scheme", call(emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}))
}

// Screenshot writes the page to a PNG file, down to 6,000 pixels.
func (b *Browser) Screenshot(path string) {
	b.t.Helper()
	var size struct{ Width, Height float64 }
	b.Evaluate(`({Width: innerWidth, Height: Math.min(6000, document.documentElement.scrollHeight)})`, &size)
	image := run(b, "taking a screenshot", call(page.CaptureScreenshot,
		page.CaptureScreenshotParams{CaptureBeyondViewport: new(true), Clip: &page.Viewport{Width: size.Width, Height: size.Height, Scale: 1}}))
	if err := os.WriteFile(path, image.Data, 0o644); err != nil {
		b.t.Fatal(err)
	}
}
