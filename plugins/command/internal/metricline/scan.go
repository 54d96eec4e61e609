package metricline

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

const (
	// maxName is the most that is kept of the words before a value, of the keys around it, and of its line's other words.
	maxName = 128
	// maxHeading is the most words in a line that names the split of the lines below it.
	maxHeading = 5
)

var (
	// aside is a short bracket that ends a name, as in "time (s):" or "mAP50(B)=".
	aside = regexp.MustCompile(`^( ?\([^:=)]{0,14}\)) *[:='"]`)
	// ordinalFold is "2nd fold" or "2-fold".
	ordinalFold = regexp.MustCompile(`(?i)^(\d+)(?:(?:st|nd|rd|th) |-)fold`)
	// lastWord ends a line such as "loss=0.3 split=val" or "loss: 0.3 (val)".
	lastWord = regexp.MustCompile(`[=:(\[] ?['"]?(\w+)[ )\]}'"]*$`)
	// glued is a tag written as one word, such as rank0 or fold_2.
	glued = regexp.MustCompile(`^([A-Za-z]+)[-_#]?(\d+)$`)
)

// A scanner finds the fields and counters in lines, and remembers what headings say of the lines below them.
type scanner struct {
	series.Record
	from, to int      // the words since the last punctuation or value
	prose    []byte   // the line's words so far that led to no value
	context  string   // those of them that name a split or an average
	carried  string   // the split that the line's last field named
	keys     []string // of the objects that are open, which outlast a line while the next is indented
	batch    bool
	early    bool // the line says that it is from before training
	finished bool
	rich     bool // the line belongs to a bar that the rich library drew
	resumed  bool // the program may go on from a checkpoint, so its first heading may have any count

	recapNext          bool
	lead               series.Count // the last number that opened a line as its counter
	lines              int
	folds              int // that have had no number
	epoch, step        series.Count
	heading            string
	fold, repeat       string
	ownFold, ownRepeat string
}

func (s *scanner) scan(line string, draft, bar bool) {
	s.Record = series.Record{Fields: s.Fields[:0], Line: line, Stream: s.Stream, Time: s.Time, Draft: draft, Bar: bar, Recap: s.recapNext}
	s.from, s.to, s.prose, s.context, s.carried, s.batch, s.finished, s.ownFold, s.ownRepeat = 0, 0, s.prose[:0], "", "", false, false, "", ""
	s.early, s.lines = false, s.lines+1
	if strings.IndexByte(" \t,}", at(line, 0)) < 0 {
		s.keys = s.keys[:0]
	}
	lead, i := s.opening()
	for i < len(line) {
		switch c := line[i]; {
		case c == ' ':
			i++
		case isDigit(c) || c == '_' || c == '#' || isLetter(line, i):
			i = s.word(i, wordEnd(line, i))
		default:
			s.endWords()
			i = s.punctuation(i)
		}
	}
	s.endWords()
	switch n := parseFloat(lead); {
	case lead == "":
	case s.Epoch.Found || s.Step.Found: // so it is not the counter, but what a launcher puts before each rank's lines
		s.Place = "rank " + lead
	case at(line, skip(line, 0)+len(lead)+2) != ' ' || strings.Contains(line, "]   ") || n <= 1 || s.lead.Found && n >= s.lead.N: // and not a process's number
		s.Step = series.Count{Found: true, N: n}
		s.lead = s.Step
	}
	if s.context != "" && len(s.Fields) > 0 && slices.Contains(lastWord.FindStringSubmatch(line[max(0, len(line)-32):]), s.context) {
		for i := range s.Fields {
			if f := &s.Fields[i]; !namesSplit(f.Name) {
				f.Context = s.context
			}
		}
	}
	s.inherit()
}

// opening reads a number that is known by its place at the start of a line: the boosters' "[12]", CatBoost's "12:", or progress.
func (s *scanner) opening() (lead string, end int) {
	line := s.Line
	i := skip(line, 0)
	if end := digitsEnd(line, i+1); at(line, i) == '[' && end > i+1 && at(line, end) == ']' {
		return line[i+1 : end], end + 1
	}
	if end := digitsEnd(line, i); end > i && at(line, end) == ':' && skip(line, end+1) > end+1 {
		return line[i:end], end + 1
	}
	return "", s.progress(i)
}

// progress reads a count such as "12/50" at i, and returns where it ends.
func (s *scanner) progress(i int) int {
	slash := digitsEnd(s.Line, i)
	from := skip(s.Line, slash+1)
	end := digitsEnd(s.Line, from)
	if slash == i || at(s.Line, slash) != '/' || end == from || continues(s.Line, end) {
		return i
	}
	s.Progress = series.Count{Found: true, N: parseFloat(s.Line[i:slash]), Total: parseFloat(s.Line[from:end])}
	return end
}

func (s *scanner) punctuation(i int) int {
	switch line := s.Line; line[i] {
	case '{':
		s.open("")
	case '}':
		s.keys, s.carried = s.keys[:max(0, len(s.keys)-1)], ""
	case '[':
		if !s.Bar || !isTiming(line, i) {
			return s.progress(skip(line, i+1))
		}
		if from := strings.LastIndexAny(line[:i-1], " |") + 1; s.progress(from) == from {
			s.Progress = series.Count{Found: true, N: parseFloat(line[from:digitsEnd(line, from)])}
		}
		if !s.Epoch.Found && strings.Contains(strings.ToLower(line), "epoch") && !strings.Contains(line[i:], "epoch=") && !strings.Contains(line, "_epoch") {
			s.Epoch = s.Progress // the bar says that it counts epochs
		}
	case '\'', '"': // a quoted key is one name, whatever it holds
		if n := strings.IndexByte(line[i+1:min(len(line), i+maxName)], line[i]); n > 0 && at(line, skip(line, i+n+2)) == ':' {
			return s.word(i+1, i+1+n)
		}
	case '-':
		if isLetter(line, i+1) && (i == 0 || line[i-1] == '-' || line[i-1] == ' ') { // a flag, in an echo of the command
			return wordEnd(line, i+1)
		}
	}
	_, size := utf8.DecodeRuneInString(s.Line[i:])
	return i + size
}

func (s *scanner) open(key string) {
	const maxDepth = 8
	if len(s.keys) < maxDepth {
		s.keys = append(s.keys, strings.Clone(key))
	}
}

// word reads a word, with any value that follows it, and returns where that ends.
func (s *scanner) word(start, end int) int {
	line, sense := s.Line, senses.Of(s.Line[start:end])
	if sense&series.EpochWord == 0 && at(line, skip(line, end)) == '(' {
		if match := aside.FindStringSubmatch(line[end:]); match != nil {
			end += len(match[1])
		}
	}
	word, next := line[start:end], end
	if strings.HasPrefix(line[next:], "'s ") { // LightGBM's "valid_0's auc"
		next += 2
	} else if at(line, next) == '\'' || at(line, next) == '"' {
		next++
	}
	after, from := next, skip(line, next)
	sign := at(line, from)
	signed := (sign == ':' || sign == '=') && at(line, from+1) != sign
	if signed {
		from = skip(line, from+1)
	}
	if len(word) > maxName || isDigit(word[0]) && (!signed || numberEnd(line, start) == end) {
		s.endWords()
		if number := ordinalFold.FindStringSubmatch(line[start:min(len(line), end+len(" fold"))]); number != nil {
			s.ownFold = "fold " + number[1]
			return start + len(number[0])
		}
		if s.Epoch.Found && !s.Bar && len(s.Fields) == 0 {
			return max(after, s.progress(start))
		}
		return after
	}
	if last := s.count(word, sense, from, sign == '=', at(line, end) == '\''); last > 0 {
		return last
	}
	if s.from == s.to || end-s.from > maxName {
		s.from = start
	}
	if s.to = end; signed && at(line, from) == '{' {
		s.open(line[s.from:s.to])
		s.from = s.to
		return from + 1
	}
	if !signed && (from == end || !isDigit(at(line, from)) && strings.IndexByte("-.nNiIt", at(line, from)) < 0) {
		return after
	}
	f, last := readValue(line, from)
	switch {
	case last > 0 && !signed && isWhole(f.Text) && sense&numbered != 0:
		s.to = last
		return last
	case last > 0 && (signed || f.Fault == "" && !isWhole(f.Text)): // in prose, a whole number after a word is rarely its value
		f.Loose = !signed
		return s.addField(f, last)
	case !signed && (s.Epoch.Found || s.Step.Found) && is(line[from:wordEnd(line, from)], placeholder):
	case !signed:
		return after
	}
	// What follows is not a number.
	text := strings.Trim(line[from:from+strings.IndexAny(line[from:min(len(line), from+maxName)]+" ", " ,;|}])")], `'"<>`)
	counted := s.Epoch.Found || s.Step.Found
	if is(text, placeholder) || text != "" && strings.Trim(text, "-?") == "" || counted && (from == len(line) || text != "" && !strings.ContainsFunc(text, isAlphanumeric)) {
		return s.addField(series.Field{Fault: notOneNumber(text)}, from)
	}
	s.endWords()
	if last := wordEnd(line, from); sign == '=' && from == after+1 && strings.IndexByte("=:", at(line, last)) < 0 {
		s.from, s.to = from, last // "optimizer=adam" lends no word to the next name
		s.endWords()
		return last
	}
	return from
}

// count reads the number at from if word makes it a counter, a fold or a rank, and returns where it ends, or 0.
func (s *scanner) count(word string, sense series.Sense, from int, assigned, keyed bool) int {
	line := s.Line
	if isDigit(word[len(word)-1]) && len(word) < 10 && !isDigit(word[0]) {
		if tag := glued.FindStringSubmatch(word); tag != nil && s.tag(tag[1], senses.Of(tag[1]), tag[2]) {
			return from
		}
	}
	if sense&(series.SplitWord-1) == 0 {
		return 0
	}
	if n := strings.IndexByte(line[from:min(len(line), from+16)], ')'); sense&series.EpochWord != 0 && at(line, from) == '(' && n > 0 { // "Epoch(val) [1]"
		s.endWords()
		s.from, s.to, from = from+1, from+n, skip(line, from+n+1)
	}
	if rest := line[from:]; sense&series.FoldWord != 0 && (strings.HasPrefix(rest, "no.") || strings.HasPrefix(rest, "No.")) {
		from = skip(line, from+len("no."))
	} else if word == "CV" && strings.HasPrefix(rest, "] END") { // scikit-learn, which numbers its folds only when it is more verbose
		s.folds++
		s.ownFold = "cv " + strconv.Itoa(s.folds)
	}
	quoted := at(line, from) == '\''
	if strings.IndexByte("['\"#", at(line, from)) >= 0 {
		from = skip(line, from+1)
	}
	end := numberEnd(line, from)
	number := line[from:end]
	if !isDigit(at(line, from)) || !isWhole(number) && sense&series.EpochWord == 0 {
		return 0
	}
	c := series.Count{Found: true, N: parseFloat(number), Heading: s.lines, Held: !assigned, Keyed: keyed, Quoted: quoted, Real: quoted || !isWhole(number)}
	if slash := skip(line, end); at(line, slash) == '/' && isDigit(at(line, skip(line, slash+1))) {
		from = skip(line, slash+1)
		end = digitsEnd(line, from)
		c.Total = parseFloat(line[from:end])
	}
	words := line[s.from:s.to]
	before := senses.Of(words[strings.LastIndexByte(words, ' ')+1:])
	counted := s.Epoch.Found || s.Step.Found
	if continues(line, end) || at(line, end) == '%' || before&elsewhere != 0 || sense&series.RepeatWord != 0 && counted { // "episode 3 seed 41"
		return 0
	}
	if s.finished = s.finished || before&about != 0; !counted {
		s.Prefix = line[:strings.LastIndex(line[:from], word)]
	}
	switch s.endWords(); {
	case s.tag(word, sense, number):
	case sense&(series.EpochWord|series.StepWord) == 0:
		return 0
	case sense&series.EpochWord != 0 && !s.Epoch.Found:
		s.Epoch = c
	case sense&series.StepWord != 0 && !s.Step.Found:
		s.Step, s.batch = c, c.Total > 0 || word[0]|' ' == 'b'
	}
	return end
}

// tag notes a fold or a rank, if word names one.
func (s *scanner) tag(word string, sense series.Sense, number string) bool {
	switch phrase := strings.ToLower(word) + " " + number; {
	case sense&series.FoldWord != 0:
		s.ownFold = phrase
	case sense&series.RepeatWord != 0:
		s.ownRepeat = phrase
	case sense&series.RankWord != 0 && (len(number) == 1 || !strings.EqualFold(word, "gpu")): // more digits are its memory
		s.Place = phrase
	default:
		return false
	}
	s.endWords()
	return true
}

// endWords takes words that led to no value as prose. "Training" names a split only alone, or as in "training set".
func (s *scanner) endWords() {
	words := s.Line[s.from:s.to]
	s.from = s.to
	for rest := words; rest != ""; {
		var word string
		word, rest, _ = strings.Cut(rest, " ")
		sense := senses.Of(word)
		if sense&(series.SplitWord|series.MeanWord) != 0 && len(s.context) < maxName && !strings.Contains(s.context, word) &&
			(!strings.EqualFold(word, "training") || word == words || is(rest[:wordEnd(rest, 0)], dataset)) {
			s.context, s.carried = strings.TrimPrefix(s.context+"|"+word, "|"), ""
		}
		s.early = s.early || sense&untrained != 0
		if s.finished = s.finished || sense&finished != 0; word != "" && len(s.prose) < maxName && !isDigit(word[0]) && !isDigit(word[len(word)-1]) {
			s.prose = append(append(s.prose, word...), ' ')
		}
	}
}

// addField gives the words their value, which ends at end, and returns where the field does.
func (s *scanner) addField(f series.Field, end int) int {
	words := s.Line[s.from:s.to]
	s.from = s.to
	if strings.HasSuffix(words, ".py") { // where a warning comes from
		return end
	}
	if f.Name, f.Wording = words, string(s.prose); s.early && !s.Epoch.Found && !s.Step.Found {
		f.Kind, f.Aside = "initial", true
	}
	for i := len(s.keys) - 1; i >= 0; i-- {
		if s.keys[i] != "" && len(f.Name) < maxName {
			f.Name = s.keys[i] + " " + f.Name
		}
	}
	if first, _, more := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(words, "Final "), "final "), " "); more && is(first, series.SplitWord) {
		s.carried = first // in "val loss: 0.4 acc: 0.9", it carries on to acc
	}
	if s.carried != "" && !namesSplit(f.Name) {
		f.Name = s.carried + " " + f.Name
	} else if s.context != "" && !namesSplit(f.Name) {
		f.Context = s.context
	}
	// "0.31 (0.42)" is a batch's value, and the average so far.
	if from := skip(s.Line, end); at(s.Line, from) == '(' && f.Fault == "" {
		if g, last := readValue(s.Line, skip(s.Line, from+1)); last > 0 && at(s.Line, last) == ')' && strings.Contains(g.Text, ".") &&
			(s.Progress.Found || s.Step.Found || math.Abs(g.Value) > math.Abs(f.Value)/4) { // else it is a mean and its deviation
			f.Kind = "batch"
			s.Fields = append(s.Fields, f)
			f.Kind, f.Value, f.Text, end = "average", g.Value, g.Text, last
		}
	}
	s.Fields = append(s.Fields, f)
	return end
}

func namesSplit(name string) bool {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune(" _-/.", r) }) {
		if is(word, series.SplitWord) {
			return true
		}
	}
	return false
}
