//go:build interop

package interop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

const hostile = `<img src=x onerror="document.title='owned'"></textarea><script>document.title='owned'</script>`

// A browser is Chromium, which can reach only loopback.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.NoSandbox,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, cancel := chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	ctx, cancel = context.WithTimeout(ctx, 8*time.Minute)
	t.Cleanup(cancel)
	must(0, chromedp.Do(ctx, chromedp.EmulateViewport(1100, 700)))
	return browser{t: t, ctx: ctx}
}

func (b browser) eval(expression string) string {
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")")))
}

// faults is a JavaScript expression that lists what is wrong with a page.
const faults = `[
  document.title === 'owned' && 'a script ran',
  document.querySelector('main script, main img') && 'markup got in',
  [...document.links].some(a => !/^https?:$/.test(a.protocol)) && 'a link is not HTTP',
  performance.getEntriesByType('resource').some(r => !r.name.startsWith(location.origin)) && 'it loads from elsewhere',
  getComputedStyle(document.body).display !== 'flex' && 'it has no style',
  document.documentElement.scrollWidth > document.documentElement.clientWidth && 'it scrolls sideways',
  [...document.querySelectorAll('input:not([type=hidden]), textarea, select')]
    .some(e => !e.labels.length && !e.ariaLabel) && 'a field has no label',
  [...document.querySelectorAll('pre')].some(e => e.scrollWidth > e.clientWidth) && 'a command is cut off',
  document.querySelectorAll('h1').length !== 1 && 'it has not one heading',
].filter(Boolean)`

// wantPage runs a step that loads a page, and wants a status and some texts on it. A text that starts with ! must be absent.
func (b browser) wantPage(status int64, step chromedp.Action[chromedp.Void], texts ...string) {
	b.t.Helper()
	got := must(chromedp.RunResponse(b.ctx, step)).Status
	page := b.eval("document.body.textContent")
	for _, text := range texts {
		if text, isAbsent := strings.CutPrefix(text, "!"); strings.Contains(page, text) == isAbsent {
			b.t.Fatalf("%q, absent %t, at %s:\n%s", text, isAbsent, b.eval("location"), b.eval("document.body.innerText"))
		}
	}
	if wrong := b.eval(faults); got != status || wrong != "" {
		b.t.Fatalf("%s: %d %s\n%s", b.eval("location"), got, wrong, b.eval("document.body.innerText"))
	}
}

// press tabs to the control whose label starts with a text, and returns the step that presses Enter on it.
func (b browser) press(text string) chromedp.Action[chromedp.Void] {
	b.t.Helper()
	hasFocus := fmt.Sprintf("document.activeElement.matches('a, button, summary') && "+
		"(document.activeElement.ariaLabel ?? document.activeElement.textContent).trim().startsWith(%q)", text)
	for range 200 {
		must(0, chromedp.Do(b.ctx, chromedp.KeyEvent("\t")))
		if b.eval(hasFocus) == "true" {
			return chromedp.KeyEvent("\r")
		}
	}
	b.t.Fatalf("the keyboard does not reach %q:\n%s", text, b.eval("document.body.innerText"))
	return nil
}

// fill sets the fields of a form. It takes their names and values in turn.
func (b browser) fill(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		b.eval(fmt.Sprintf("Object.assign([...document.getElementsByName(%q)].pop(), {value: %s, checked: true})",
			pairs[i], Bytes([]string{pairs[i+1]})))
	}
}

// runAxe is a JavaScript statement that sets window.violations to what axe-core finds, once it has finished.
const runAxe = `window.violations = undefined, axe.run({preload: false, resultTypes: ['violations']}).then(
  result => result.violations.map(v => v.id + ': ' + v.nodes.map(n => n.html).slice(0, 3).join(' ')).join('\n'),
  error => 'axe failed: ' + error).then(text => window.violations = text)`

// violations returns the faults of accessibility that axe-core finds on the page.
func (b browser) violations() string {
	if b.eval("typeof axe") == "undefined" {
		b.eval("(() => {" + string(must(os.ReadFile("js/node_modules/axe-core/axe.min.js"))) + "\n}).call(window)")
	}
	b.eval("(" + runAxe + ")")
	servertest.Eventually(b.t, func() bool { return b.eval("window.violations") != "undefined" })
	return b.eval("window.violations")
}

const phoneWidth, desktopWidth, screenHeight = 360, 1100, 700

func (b browser) resize(width int64) {
	must(0, chromedp.Do(b.ctx, chromedp.EmulateViewport(width, screenHeight)))
}

// checkAppearance checks the page at a phone's width and a desktop's, in dark mode and in light.
// If PLACARD_SCREENSHOTS is set, it leaves pictures in that folder.
func (b browser) checkAppearance(name string) {
	b.t.Helper()
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))
		backgrounds[b.eval("getComputedStyle(document.body).backgroundColor")] = true
		for _, width := range []int64{phoneWidth, desktopWidth} {
			b.resize(width)
			view := fmt.Sprint(name, "-", scheme, "-", width)
			if wrong := b.eval(faults) + b.violations(); wrong != "" {
				b.t.Errorf("%s: %s", view, wrong)
			}
			if folder := os.Getenv("PLACARD_SCREENSHOTS"); folder != "" {
				write(b.t, filepath.Join(folder, view+".png"), must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))))
			}
		}
	}
	if len(backgrounds) != 2 {
		b.t.Errorf("%s has no dark form", name)
	}
}

// expect wants a JavaScript expression to have a value.
func (b browser) expect(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q, at %s", expression, got, want, b.eval("location"))
	}
}

// expectInView wants the top of the first element that a selector matches to be on the screen.
func (b browser) expectInView(selector string) {
	b.t.Helper()
	b.expect(
		fmt.Sprintf(
			"(top => top >= 0 && top < innerHeight - 16)(document.querySelector(%q).getBoundingClientRect().top)",
			selector,
		),
		"true",
	)
}

// valueOf returns a JavaScript expression for the value of the first field with a name.
func valueOf(name string) string { return fmt.Sprintf("document.getElementsByName(%q)[0].value", name) }

// signIn opens a page of the console with a key.
func (b browser) signIn(address, key string, texts ...string) {
	b.t.Helper()
	b.wantPage(401, chromedp.Navigate(address))
	b.wantPage(200, chromedp.SendKeys(chromedp.CSS("[name=key]"), key+"\r"), texts...)
}
