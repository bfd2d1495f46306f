package workdir

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"sync"
)

// A Pool has the mirrors of one program: as many as it has had processes at once.
type Pool struct {
	job    *Job
	layout func() (*layout, error)
	// idle is guarded by the job's mutex.
	idle []*mirror
}

// NewPool is for a program in the folder source. The words of its command lead to the files that it names.
func (j *Job) NewPool(source string, command []string) *Pool {
	p := &Pool{job: j, layout: sync.OnceValues(func() (*layout, error) {
		source, err := realPath(source)
		if err != nil {
			return nil, err
		}
		return newLayout(source, j.work, command)
	})}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.pools = append(j.pools, p)
	return p
}

// Open readies a folder for a process of that run and role.
func (p *Pool) Open(run, role string) (*Dir, error) {
	m, err := p.take()
	if err != nil {
		return nil, err
	}
	d := &Dir{pool: p, mirror: m, idleRoot: m.root, runDir: filepath.Join(p.job.work, run)}
	next, sound := listRun(d.runDir, role)
	d.legacy = p.job.takeLegacy(d.runDir, role, sound)
	live, err := next.claim(d.runDir, liveSuffix, m.moveTo)
	m.usage.reset()
	if err == nil && d.legacy != "" {
		if err = m.inherit(d.legacy); errors.Is(err, fs.ErrNotExist) {
			// Another heir has ended and removed it. Half of it is worse than none.
			m.remove()
			p.job.endLegacies(d.runDir, role)
			return p.Open(run, role)
		}
	}
	if err != nil {
		m.remove()
		return nil, err
	}
	d.Path, d.slot = m.at(m.Home), slotOf(filepath.Base(live))
	for i, e := range m.Entries {
		if e.Kind == shared || e.huge {
			d.guarded = append(d.guarded, i)
		}
	}
	return d, nil
}

// take returns an idle mirror, or else a new one.
func (p *Pool) take() (*mirror, error) {
	j := p.job
	j.mutex.Lock()
	var m *mirror
	if last := len(p.idle) - 1; last >= 0 {
		m, p.idle = p.idle[last], p.idle[:last]
	}
	j.mutex.Unlock()
	if m != nil {
		if m.isSound() {
			return m, nil
		}
		m.remove()
	}
	l, err := p.layout()
	if err != nil {
		return nil, err
	}
	return newMirror(filepath.Join(j.Dir, strconv.FormatInt(j.mirrors.Add(1), 10)), j.name, l, j.store)
}

// isSound says that no process has written to a large file that the mirror has in common with others.
func (m *mirror) isSound() bool {
	for i := range m.Entries {
		if m.isSpoilt(&m.Entries[i]) {
			return false
		}
	}
	return true
}

// isSpoilt does not hold against a process a file that it has put in the place of the common one.
func (m *mirror) isSpoilt(e *entry) bool {
	switch {
	case e.huge:
		return stampAt(m.original(e.Path)).isRewriteOf(e.original)
	case e.Kind == shared:
		return stampAt(m.at(e.Path)).isRewriteOf(e.Stamp)
	}
	return false
}

// putBack parks a mirror whose process's files have been moved out.
func (p *Pool) putBack(m *mirror, root string, stale []int) {
	if m.moveTo(root) != nil || m.restore(stale) != nil {
		m.remove() // the next process gets a new one, or hears what is wrong
		return
	}
	p.job.mutex.Lock()
	defer p.job.mutex.Unlock()
	p.idle = append(p.idle, m)
}

// takeLegacy deals out the folders of the run's earlier attempts in turn. sound are those that are there now.
func (j *Job) takeLegacy(runDir, role string, sound []string) string {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	key := [2]string{runDir, role}
	left, begun := j.legacies[key]
	if !begun {
		left = sound
	}
	if len(left) == 0 {
		return ""
	}
	j.legacies[key] = append(left[1:], left[0])
	return left[0]
}

// endLegacies makes the run's further processes start clean, such as the one that confirms its best value.
func (j *Job) endLegacies(runDir, role string) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.legacies[[2]string{runDir, role}] = nil
}
