package workdir

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
)

const (
	// levelsAbove is how many folders above the sweep's can be reached through "..".
	levelsAbove = 4
	// A folder outside the sweep's with more entries than this has only those that the program names.
	crowdedParent, crowded = 2000, 200
	// folderCost is what a folder counts for in an allowance of entries: each is watched and looked at.
	folderCost = 10
	// mostText is the largest file that is searched for names, and allText the most for all of them.
	mostText, allText = 256 << 10, 4 << 20
)

// A kind is how a mirror holds an entry.
type kind uint8

const (
	// A linked entry is a symbolic link, through which the user's own file is reached.
	linked kind = iota
	// A copied file is the process's own.
	copied
	// A shared file is a hard link to the output folder's one copy of a large file.
	shared
	folder
)

// An entry is a file or a folder of a mirror.
type entry struct {
	// Path is relative to the top of the layout.
	Path string `json:"path"`
	Kind kind   `json:"kind"`
	// Target is the text of a link.
	Target string `json:"target,omitempty"`
	// Stamp is that of the mirror's own file or folder, as it was placed.
	Stamp stamp `json:"stamp"`

	// huge marks a link to a file that the program names, and that is too large to have a copy.
	huge bool
	// original is the stamp of the user's file when it was placed, and digest that of a copied one.
	original stamp
	digest   string
}

// A layout says how the user's folders are mirrored.
type layout struct {
	// top is the highest folder that is mirrored, and home the sweep's, relative to top.
	top, home string
	// entries has each folder before what it holds.
	entries []entry
}

// An allowance bounds what mirrors cost, in time and on disk.
type allowance struct {
	// entries bounds the sub-folders that are mirrored, and files those of their entries that are not links.
	entries, files int
	// largestCopy and copyBytes bound what each process gets, and sharedBytes what all get once.
	largestCopy, copyBytes, sharedBytes int64
}

// A candidate is an entry of the user's whose kind is not decided yet.
type candidate struct {
	path string
	info fs.FileInfo
	// outside says that it is not in the sweep's folder, and optional that it is left out unless it is named.
	outside, optional bool
}

// A survey makes a layout. What the program names is served first, so that it is private in a crowded folder too.
type survey struct {
	layout
	// work is the folder that the mirrors themselves are in.
	work         string
	named, spare allowance
	// words are those of the command, and of the files that words name.
	words    map[string]bool
	searched int64
	// goesUp says that they speak of a parent folder. Otherwise a name up there is theirs only by chance.
	goesUp  bool
	pending []candidate
	// noexec says that no copy in a mirror can be executed, and program is the command's first word.
	noexec  bool
	program string
}

// newLayout surveys a sweep's folder, for a program with that command. Both paths are free of symbolic links.
func newLayout(source, work string, command []string) (*layout, error) {
	s := &survey{
		layout: layout{top: topOf(source)}, work: work, words: map[string]bool{},
		named: allowance{entries: 5000, files: 2000, largestCopy: 4 << 20, copyBytes: 64 << 20, sharedBytes: 1 << 30},
		spare: allowance{entries: 1500, files: 500, largestCopy: 1 << 20, copyBytes: 8 << 20, sharedBytes: 256 << 20},
	}
	if len(command) > 0 {
		s.noexec, s.program = forbidsExecution(filepath.Join(work, jobsDir)), command[0]
	}
	s.home, _ = filepath.Rel(s.top, source) // top is above source
	s.learnWords(strings.Join(command, " "))
	if err := s.listHomeAndAbove(); err != nil {
		return nil, err
	}
	for s.decideNamed() {
	}
	for len(s.pending) > 0 {
		next := s.pending[0]
		s.pending = s.pending[1:]
		s.decide(next)
	}
	return &s.layout, nil
}

// topOf stops short of the root, unless that is the folder just above.
func topOf(source string) string {
	top := filepath.Dir(source)
	for range levelsAbove - 1 {
		if above := filepath.Dir(top); above != filepath.Dir(above) {
			top = above
		}
	}
	return top
}

func (s *survey) listHomeAndAbove() error {
	for path, below := s.home, ""; below != "."; path, below = filepath.Dir(path), path {
		s.entries = slices.Insert(s.entries, 0, entry{Path: path, Kind: folder})
		listing, err := safefile.ReadDir(filepath.Join(s.top, path))
		if err != nil && path == s.home {
			return err
		}
		listing = slices.DeleteFunc(listing, func(e fs.DirEntry) bool { return filepath.Join(path, e.Name()) == below })
		s.propose(path, listing, path != s.home)
	}
	return nil
}

// propose makes candidates of a folder's entries. The newest come first: a trial's leftovers are among them.
func (s *survey) propose(dir string, listing []fs.DirEntry, outside bool) {
	most := crowded
	if dir == filepath.Dir(s.home) {
		most = crowdedParent
	}
	var found []candidate
	for _, listed := range listing {
		c := candidate{path: filepath.Join(dir, listed.Name()), outside: outside}
		c.optional = outside && len(listing) > most
		if !outside {
			c.info, _ = safefile.Retry(listed.Info) // decide deals with an entry that has gone
		}
		if !s.isLeftOut(filepath.Join(s.top, c.path)) {
			found = append(found, c)
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.modified(), a.modified()) })
	s.pending = append(s.pending, found...)
}

func (c candidate) modified() int64 {
	if c.info == nil {
		return 0
	}
	return c.info.ModTime().UnixNano()
}

// isLeftOut also serves an output folder that is the sweep's own, where work may hold the user's files too.
func (s *survey) isLeftOut(path string) bool {
	name := filepath.Base(path)
	if filepath.Dir(path) == s.work {
		_, isRun := results.FolderOfWork(path)
		return isRun || strings.HasPrefix(name, ".")
	}
	return name == pythonCache || path == filepath.Dir(s.work)
}

var (
	word         = regexp.MustCompile(`[\pL\pN_.+-]+`)
	parentFolder = regexp.MustCompile(`(^|[^.])\.\.($|[^.])|pardir|\.parent|dirname`)
)

// learnWords takes "pkg.model" for "pkg" and "model" too, as an import would.
func (s *survey) learnWords(text string) {
	s.goesUp = s.goesUp || parentFolder.MatchString(text)
	for _, found := range word.FindAllString(text, -1) {
		s.words[found] = true
		for part := range strings.SplitSeq(found, ".") {
			s.words[part] = true
		}
	}
}

// isNamed goes by the start of a name, since solvers add endings of their own to the name of a case.
func (s *survey) isNamed(path string) bool {
	name := word.FindString(filepath.Base(path))
	stem, _, _ := strings.Cut(name, ".")
	return name != "" && s.words[cmp.Or(stem, name)]
}

// decideNamed says whether any candidate was named. Deciding it may bring more words and candidates.
func (s *survey) decideNamed() (found bool) {
	candidates := s.pending
	s.pending = nil
	var rest []candidate
	for _, c := range candidates {
		if s.isNamed(c.path) && (s.goesUp || !c.outside) {
			s.decide(c)
			found = true
		} else {
			rest = append(rest, c)
		}
	}
	s.pending = append(rest, s.pending...)
	return found
}

func (s *survey) decide(c candidate) {
	path, named := filepath.Join(s.top, c.path), s.isNamed(c.path)
	e := entry{Path: c.path, Kind: linked, Target: path}
	if c.outside && (!named || !s.goesUp) {
		if named || !c.optional {
			s.entries = append(s.entries, e)
		}
		return
	}
	if c.info == nil {
		var err error
		if c.info, err = safefile.Lstat(path); err != nil {
			return // it has gone
		}
	}
	room := &s.spare
	if named {
		room = &s.named
	}
	switch mode := c.info.Mode(); {
	case mode.IsRegular():
		if !s.noexec || !isExecuted(path, s.program) {
			e.Kind = room.admitFile(c.info.Size())
			e.huge = named && e.Kind == linked && c.info.Size() > room.largestCopy
		}
		if named {
			s.search(path, c.info.Size())
		}
	case mode&fs.ModeSymlink != 0:
		e.Target = s.targetOf(c.path, named)
	case mode.IsDir() && (named || !strings.HasPrefix(c.info.Name(), ".")):
		if listing, ok := room.admitFolder(path); ok {
			e.Kind = folder
			s.propose(c.path, listing, c.outside)
		}
	}
	s.entries = append(s.entries, e)
}

// search learns the words of a text file.
func (s *survey) search(path string, size int64) {
	if size > mostText || s.searched > allText {
		return
	}
	s.searched += size
	if text, err := safefile.ReadFile(path); err == nil && !slices.Contains(text, 0) {
		s.learnWords(string(text))
	}
}

// targetOf makes a link of the user's lead to the mirror's own file, where that is in the sweep's folder.
func (s *survey) targetOf(path string, named bool) string {
	link := filepath.Join(s.top, path)
	target, err := safefile.EvalSymlinks(link)
	source, output := filepath.Join(s.top, s.home), filepath.Dir(s.work)
	if err != nil || !within(target, source) || within(target, output) && !within(source, output) {
		return link
	}
	relative, _ := filepath.Rel(filepath.Dir(link), target) // both are absolute
	if named {
		s.learnWords(relative)
	}
	return relative
}

func within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func (a *allowance) admitFile(size int64) kind {
	switch {
	case a.files == 0:
		return linked
	case size <= min(a.largestCopy, a.copyBytes):
		a.files--
		a.copyBytes -= size
		return copied
	case size <= a.sharedBytes:
		a.files--
		a.sharedBytes -= size
		return shared
	}
	return linked
}

// installationMarks are names that only an installation holds, and installationNames those that only one has.
var (
	installationMarks = []string{"pyvenv.cfg", "conda-meta"}
	installationNames = []string{".git", "node_modules", "site-packages"}
)

// admitFolder lists a folder, unless it is to be linked whole. It reads no more of a huge one than it must.
func (a *allowance) admitFolder(path string) ([]fs.DirEntry, bool) {
	most := a.entries/2 - folderCost // one folder leaves room for others
	if most <= 0 || slices.Contains(installationNames, filepath.Base(path)) {
		return nil, false
	}
	listing, err := safefile.ReadDirUpTo(path, most)
	if err != nil {
		return nil, false
	}
	var names []string
	for _, listed := range listing {
		if slices.Contains(installationMarks, listed.Name()) {
			return nil, false
		}
		names = append(names, listed.Name())
	}
	if len(listing) == most || results.IsOutputFolder(names) {
		return nil, false
	}
	a.entries -= len(listing) + folderCost
	return listing, true
}
