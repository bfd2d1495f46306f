package report

import (
	"bufio"
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"runtime"
	"slices"
	"strings"

	"msnsweep/internal/results/study"
	"msnsweep/internal/results/table"
)

// pageBytes is what the tables and charts of a page may take. Tables are never cut,
// but however long they are, they leave chartBytes for the first charts.
const pageBytes, chartBytes = 9_000_000, 500_000

//go:embed page.html
var pageTemplate string

type page struct {
	*table.Document
	// Ranking has the table that sums up the Sections, if there is one.
	Ranking, Designs, Sections []section
	// The galleries are beside the ranking, before the tables or after them.
	Beside, Before, After []shownGallery
	Sweep                 string
	// Provenance has the settings of the algorithms and problems, and where the runs took place.
	Provenance []section
}

type section struct {
	Title, Caption string
	Table          template.HTML
	// Folded sections are long, and start closed.
	Folded bool
}

type shownGallery struct {
	ID, Title, Caption string
	Charts             []shownChart
	Omitted            int
	// Folded galleries are long, and start closed.
	Folded bool
}

type shownChart struct {
	Title string
	SVG   template.HTML
}

func (r *Report) writeHTML(w io.Writer) error {
	p := page{Document: r.document(false), Sweep: r.options.Sweep}
	galleries, err := r.galleries()
	if missing, ok := errors.AsType[*study.MissingTraces](err); ok {
		p.Notes = append(p.Notes, "The charts are incomplete: "+missing.Error()+".")
	} else if err != nil {
		return err
	}
	best, byVariable, err := r.designs()
	if err != nil {
		return err
	}
	provenance, err := r.provenance()
	if err != nil {
		return err
	}
	room := pageBytes
	p.Designs = sections(designTables(best), &room)
	tables := p.Tables
	if len(tables) > 0 && tables[0].Headline {
		p.Ranking, tables = sections(tables[:1], &room), tables[1:]
	}
	p.Sections = sections(tables, &room)
	p.Provenance = sections(provenance, &room)
	room = max(room, chartBytes)
	galleries = append(galleries, byVariable...)
	// What comes first on the page has the first claim on its room.
	slices.SortStableFunc(galleries, func(a, b gallery) int { return cmp.Compare(b.place, a.place) })
	places := [...]*[]shownGallery{besideRanking: &p.Beside, beforeTables: &p.Before, afterTables: &p.After}
	for i, g := range galleries {
		shown, err := show(g, &room)
		if err != nil {
			return err
		}
		shown.ID = fmt.Sprint("charts-", i)
		*places[g.place] = append(*places[g.place], shown)
	}
	out := bufio.NewWriter(w)
	if err := template.Must(template.New("page").Parse(pageTemplate)).Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

// sections renders the tables, and takes their bytes off the page's room.
func sections(tables []table.Table, room *int) (all []section) {
	const longest = 110
	for _, t := range tables {
		markup := t.HTML()
		*room -= len(markup)
		all = append(all, section{t.Title, t.Caption, markup, len(t.Rows) > longest && !t.Optional})
	}
	return all
}

// show draws a gallery's charts for as long as the page has room.
func show(g gallery, room *int) (shownGallery, error) {
	const longest = 30
	shown := shownGallery{Title: g.title, Caption: g.caption, Omitted: len(g.charts), Folded: len(g.charts) > longest}
	for charts := range slices.Chunk(g.charts, 4*runtime.GOMAXPROCS(0)) {
		if *room <= 0 {
			break
		}
		drawn, failures := make([]shownChart, len(charts)), make([]error, len(charts))
		inParallel(len(charts), func(i int) { drawn[i], failures[i] = inline(charts[i]) })
		if err := cmp.Or(failures...); err != nil {
			return shown, err
		}
		for _, chart := range drawn {
			*room -= len(chart.SVG) + len(chart.Title)
			if *room > 0 {
				shown.Charts = append(shown.Charts, chart)
				shown.Omitted--
			}
		}
	}
	return shown, nil
}

// inline draws a chart for use inside a page, where SVG needs no prolog and no namespaces.
func inline(d drawing) (shownChart, error) {
	var out bytes.Buffer
	if err := d.chart.Figure().Write(&out, "svg"); err != nil {
		return shownChart{}, fmt.Errorf("drawing %s: %w", d.title, err)
	}
	_, svg, _ := strings.Cut(out.String(), "<svg ")
	attributes, _, _ := strings.Cut(svg, "xmlns=")
	_, content, _ := strings.Cut(svg, ">")
	return shownChart{d.title, template.HTML("<svg " + attributes + ">" + content)}, nil // vgsvg escapes all text
}
