package report

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"msnsweep/internal/need"
	"msnsweep/internal/results"
	"msnsweep/internal/results/plots"
	rt "msnsweep/internal/results/resultstest"
)

const hostile = `</text></svg></td></pre></title><img src=x onerror="document.title='run'"> & {{.}}`

// wideStudy has 20 algorithms, the last with a hostile label, on some functions and a data set.
func wideStudy(t *testing.T, problems int) *Report {
	files := [][]results.Result{training("a0", "small", 20, 30)}
	for a := range 20 {
		var runs []results.Result
		for p := range problems {
			cell := rt.Cell(fmt.Sprint("a", a), fmt.Sprint("p", p))
			if a == 19 {
				cell.AlgorithmLabel = "z" + hostile
			}
			if p == 0 {
				cell.ProblemLabel = hostile
			}
			runs = append(runs, rt.Runs(cell, float64(20+a*p), float64(2+a), -1)...)
		}
		files = append(files, runs)
	}
	return build(t, Options{Sweep: hostile}, rt.Folder(t, results.Notes{Name: hostile}, files...))
}

// inspect is a page that measures the report in a frame, since the report itself allows no script.
const inspect = `<iframe src="report.html" width="1000" height="700" onload="
	const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
	all('figure').forEach(figure => figure.style.contentVisibility = 'visible');
	const outside = all('svg text').filter(text => {
		const a = text.getBoundingClientRect(), b = text.ownerSVGElement.getBoundingClientRect();
		return a.left < b.left - 1 || a.right > b.right + 1 ||
			a.top < b.top - 1 || a.bottom > b.bottom + 1 || a.height < 9;
	});
	document.title = [
		'charts ' + all('figure > svg').length, 'foreign ' + all('img, script, link').length,
		'unreadable [' + outside.map(text => text.textContent) + ']',
		'overflow ' + (page.documentElement.scrollWidth > page.documentElement.clientWidth),
		page.querySelector('pre').textContent, all('td').find(td => td.textContent[0] == '&lt;').textContent,
	].join('; ')"></iframe>`

func TestThePageInChromium(t *testing.T) {
	chromium, dir := need.Program(t, "chromium"), t.TempDir()
	for name, content := range map[string]string{
		"report.html": written(t, wideStudy(t, 4), "html"), "inspect.html": inspect,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	args := strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom`)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium,
		append(args, "--user-data-dir="+dir+"/profile", "file://"+dir+"/inspect.html")...).Output()
	title := regexp.MustCompile(`<title>(.*)</title>`).FindSubmatch(dom)
	if err != nil || title == nil {
		t.Fatalf("%v: %s", err, dom)
	}
	// The training loss, and three charts each for the pooled problems and twice for each of the four.
	// One more has the best of the pooled, and one the ranks.
	want := "charts 30; foreign 0; unreadable []; overflow false; " + hostile + "; " + hostile
	if got := html.UnescapeString(string(title[1])); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAFullPageSaysWhatItLeavesOut(t *testing.T) {
	galleries, err := wideStudy(t, 5).galleries()
	if err != nil {
		t.Fatal(err)
	}
	convergence := galleries[slices.IndexFunc(galleries, func(g gallery) bool { return g.name == "convergence" })]
	room := 50_000
	shown, err := show(convergence, &room)
	if err != nil || len(shown.Charts) == 0 || shown.Omitted == 0 || len(shown.Charts)+shown.Omitted != 15 {
		t.Errorf("%d charts are shown and %d left out (%v)", len(shown.Charts), shown.Omitted, err)
	}
	for _, d := range convergence.charts {
		chart := d.chart.(plots.Chart)
		styles := map[int]bool{}
		for _, series := range chart.Series {
			styles[series.Style] = true
		}
		if chart.Series[0].Label != "a0" || len(styles) != len(chart.Series) || len(styles) > plots.MaxSeries {
			t.Errorf("%s has %d series in %d styles, the first %s",
				chart.Title, len(chart.Series), len(styles), chart.Series[0].Label)
		}
	}
}

func TestAPageWithoutTracesKeepsItsTables(t *testing.T) {
	dir := rt.Folder(t, paperNotes, paperFiles()...)
	if err := os.RemoveAll(filepath.Join(dir, "traces")); err != nil {
		t.Fatal(err)
	}
	page := written(t, build(t, Options{}, dir), "html")
	if !strings.Contains(page, "the traces of 30 runs are not in") || !strings.Contains(page, "Table II") ||
		!strings.Contains(page, "node1") {
		t.Errorf("got %s", page)
	}
}
