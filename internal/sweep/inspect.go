package sweep

import (
	"encoding/json"
	"maps"
	"path/filepath"

	"msnsweep/param"
	"msnsweep/problems"
)

// inspect gives a problem the absolute paths of its files, and what they held when the sweep was first read.
func (l loader) inspect(p *Problem, specs param.Specs) error {
	if p.Def.Inspect == nil {
		return nil
	}
	given, err := json.Marshal(p.Params)
	if err != nil {
		return err
	}
	for _, spec := range specs {
		if spec.IsPath && p.Params[spec.Name] != "" && !filepath.IsAbs(p.Params.Text(spec.Name)) {
			p.Params[spec.Name] = filepath.Join(l.Dir, p.Params.Text(spec.Name))
		}
	}
	key := p.Def.Name + " " + string(given)
	inspection, known := l.Inspections[key]
	if !known {
		if inspection, err = p.Def.Inspect(p.Params); err != nil || inspection.Identity == nil {
			return err
		}
		l.Inspections[key] = inspection
	}
	identity := specs.Identifying(p.Params)
	maps.Copy(identity, inspection.Identity)
	text, err := json.Marshal(identity)
	p.paramsJSON, p.Summary = string(text), inspection.Summary
	p.Params[problems.FindingsKey] = inspection.Findings
	return err
}
