package study

import (
	"iter"
	"slices"

	"msnsweep/internal/results"
)

// cellIn returns the cell that has the runs with that id of a folder, or nil.
func (x *index) cellIn(cellID string, folder int) *Cell {
	for cell := range x.withID(cellID) {
		if slices.Contains(cell.folders, folder) {
			return cell
		}
	}
	return nil
}

// find yields a run of the study that was read from that folder, and its cell. An alias of the cell has it too.
func (x *index) find(cellID string, seed int64, folder int) iter.Seq2[*Cell, *Run] {
	return func(yield func(*Cell, *Run) bool) {
		for cell := range x.withID(cellID) {
			if run := cell.Find(seed); run != nil && int(run.folder) == folder && !yield(cell, run) {
				return
			}
		}
	}
}

// Rows visits the whole stored row of each run of the study.
func (s *Study) Rows(visit func(cell *Cell, row *results.Row)) error {
	cells := s.index()
	for folder, dir := range s.Dirs {
		_, err := results.Folder{Dir: dir}.ScanRuns(results.Everything, func(row *results.Row) error {
			for cell := range cells.find(row.CellID, row.Seed, folder) {
				visit(cell, row)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RowsOf returns the whole stored rows of some runs. It decodes only the files that have them.
func (s *Study) RowsOf(runs map[*Run]*Cell) (map[*Run]*results.Row, error) {
	rows := map[*Run]*results.Row{}
	wanted := make([]results.RunSet, len(s.Dirs))
	for run, cell := range runs {
		if run.Unfinished {
			rows[run] = s.unfinished[cellSeed{cell, run.Seed}]
		} else {
			wanted[run.folder].Add(cell.CellID, run.Seed)
		}
	}
	cells := s.index()
	for folder, dir := range s.Dirs {
		err := results.Folder{Dir: dir}.FindRuns(&wanted[folder], func(row *results.Row) {
			for _, run := range cells.find(row.CellID, row.Seed, folder) {
				rows[run] = row
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// FolderOf is the folder that a run was read from.
func (s *Study) FolderOf(run *Run) results.Folder {
	return results.Folder{Dir: s.Dirs[int(run.folder)%len(s.Dirs)]}
}

// Evaluations visits the logged evaluations of the study's cells. It returns the files that it could not read.
func (s *Study) Evaluations(visit func(cell *Cell, seed int64, e *results.Evaluation)) (unread []error, err error) {
	cells := s.index()
	for folder, dir := range s.Dirs {
		damaged, err := results.Folder{Dir: dir}.ScanEvaluations(func(id string, seed int64, e *results.Evaluation) {
			cell := cells.cellIn(id, folder)
			if cell == nil {
				return
			}
			if run := cell.Find(seed); run == nil || int(run.folder) == folder {
				visit(cell, seed, e)
			}
		})
		if err != nil {
			return nil, err
		}
		unread = append(unread, damaged...)
	}
	return unread, nil
}
