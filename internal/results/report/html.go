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

// pageBytes is what the tables and charts of a page may take. Tables are never cut.
const pageBytes = 9_000_000

//go:embed page.html
var pageTemplate string

type page struct {
	*table.Document
	Designs, Sections []section
	Galleries         []shownGallery
	Sweep             string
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
	Title, Caption string
	Charts         []shownChart
	Omitted        int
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
	p.Sections = sections(p.Tables, &room)
	p.Provenance = sections(provenance, &room)
	for _, g := range append(galleries, byVariable...) {
		shown, err := show(g, &room)
		if err != nil {
			return err
		}
		p.Galleries = append(p.Galleries, shown)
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
	shown := shownGallery{Title: g.title, Caption: g.caption, Omitted: len(g.charts)}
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
