package codex

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"the-loop/internal/harness"
)

var (
	mention   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$([\w:-]+)(\]\s*\()?`) })
	skillName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^name:\s*["']?([\w:-]+)`) })
)

// escapeSkills keeps $name from loading a skill. Codex has no escape, so the sign becomes its wide
// form, and only where it would have an effect: code is full of others.
func escapeSkills(a harness.Agent, text string) string {
	installed := sync.OnceValue(func() map[string]bool { return skills(a) })
	return mention().ReplaceAllStringFunc(text, func(word string) string {
		// A plugin's skill is plugin:name, and a link names one by its path.
		name := word[strings.LastIndexAny(word, "$:")+1:]
		if strings.HasSuffix(word, "(") || installed()[name] {
			return "＄" + word[1:]
		}
		return word
	})
}

// skills returns the names of the skills that Codex could load.
func skills(a harness.Agent) map[string]bool {
	names := map[string]bool{}
	for _, root := range []string{filepath.Join(homeDir(a), "skills"), filepath.Join(homeDir(a), "plugins"), "/etc/codex/skills", filepath.Join(a.Env["HOME"], ".agents", "skills")} {
		collectSkills(names, root)
	}
	for dir := a.Workdir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		collectSkills(names, filepath.Join(dir, ".agents", "skills"))
		collectSkills(names, filepath.Join(dir, ".codex", "skills"))
	}
	return names
}

// collectSkills follows links, as Codex does. What it cannot read, Codex cannot load.
func collectSkills(names map[string]bool, root string) {
	const deepest, mostFolders = 7, 2000
	type folder struct {
		path  string
		depth int
	}
	for queue, i := []folder{{root, deepest}}, 0; i < min(len(queue), mostFolders); i++ {
		dir := queue[i]
		entries, _ := os.ReadDir(dir.path)
		for _, entry := range entries {
			path := filepath.Join(dir.path, entry.Name())
			if entry.Name() == "SKILL.md" {
				names[filepath.Base(dir.path)], names[declaredName(path)] = true, true
			} else if dir.depth > 0 && entry.Type()&(fs.ModeDir|fs.ModeSymlink) != 0 {
				queue = append(queue, folder{path, dir.depth - 1})
			}
		}
	}
	delete(names, "")
}

func declaredName(path string) string {
	// A checkout may link this to something endless.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	data, _ := os.ReadFile(path)
	if match := skillName().FindSubmatch(data); match != nil {
		name := string(match[1])
		return name[strings.LastIndexByte(name, ':')+1:]
	}
	return ""
}
