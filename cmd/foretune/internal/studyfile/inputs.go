package studyfile

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// maxScript is far more than anyone writes. A larger file is data, or a program with data in it.
const maxScript = 16 << 20

var scriptExtensions = strings.Fields(".py .ipynb .sh .bash .zsh .sbatch .slurm .ps1 .bat .cmd .r .jl .go .js .mjs .ts .lua .rb .pl .m")

// digest is long enough to notice a change, and too short to tell which secret it is of.
func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data))[:8] }

// inputs returns a digest of all that a trainer's results depend on, besides its command.
func (f *File) inputs() map[string]string {
	t := f.Trainer
	args := slices.Concat(t.Command, t.Plugin)
	if len(args) == 0 {
		return nil
	}
	inputs := map[string]string{
		"trainer.env":     digest(fmt.Appendf(nil, "%q", t.Env)),
		"trainer.pattern": digest([]byte(t.Pattern)),
		"metric.from":     digest([]byte(t.From)),
	}
	var words []string
	for _, arg := range args { // which may be a line for a shell
		words = append(append(words, arg), strings.FieldsFunc(arg, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;&|()'"`, r) })...)
	}
	for i, word := range words {
		names := []string{word}
		if module := strings.ReplaceAll(word, ".", "/"); i > 0 && words[i-1] == "-m" {
			names = []string{module + ".py", module + "/__main__.py"}
		}
		for _, name := range names {
			if script := f.readScript(name); script != nil {
				inputs["the script "+filepath.Clean(name)] = digest(bytes.ReplaceAll(script, []byte("\r\n"), []byte("\n")))
			}
		}
	}
	return inputs
}

// readScript returns the content of the file that a word names, if that is a script.
func (f *File) readScript(name string) []byte {
	if !filepath.IsAbs(name) {
		name = filepath.Join(f.Folder, name)
	}
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxScript {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	script, _ := io.ReadAll(file)
	if !slices.Contains(scriptExtensions, strings.ToLower(filepath.Ext(name))) && !bytes.HasPrefix(script, []byte("#!")) {
		return nil
	}
	return script
}
