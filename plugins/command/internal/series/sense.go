package series

import "strings"

// A Sense is what a word can mean, in a line or as the name of a column.
type Sense uint

// The senses. The number after a word with one of the first five is not a metric.
const (
	EpochWord Sense = 1 << iota
	StepWord
	FoldWord
	RepeatWord
	RankWord
	SplitWord // it names a part of the data
	MeanWord
	Unused // the first bit that is free for other senses
)

// A Vocabulary gives words their senses.
type Vocabulary struct {
	senses map[string]Sense
	ends   [longest + 1][32]uint32 // by length and first letter, a bit for each last letter; it spares most words the map
}

const longest = 12

var usual = Senses(nil)

// Senses returns the usual words, and more: for each sense, its words in lower case, with spaces between them.
func Senses(more map[Sense]string) *Vocabulary {
	v := &Vocabulary{senses: map[string]Sense{}}
	for _, table := range []map[Sense]string{more, {
		EpochWord:  "epoch ep",
		StepWord:   "step _step global_step iteration iter it round batch batch_idx update episode generation",
		FoldWord:   "fold cv kfold k_fold cv_fold fold_idx fold_id",
		RepeatWord: "seed run repeat rep split",
		RankWord:   "rank local_rank global_rank worker gpu process replica node client",
		MeanWord:   "mean average avg overall oof std",
		SplitWord:  "train training val valid validation validating dev eval evaluation evaluating test testing",
	}} {
		for sense, words := range table {
			for word := range strings.FieldsSeq(words) {
				v.senses[word] |= sense
				v.ends[len(word)][word[0]%32] |= 1 << (word[len(word)-1] % 32)
			}
		}
	}
	return v
}

// Of returns the senses of a word, in any case.
func (v *Vocabulary) Of(word string) Sense {
	var lower [longest]byte
	if len(word) > len(lower) || word == "" || v.ends[len(word)][word[0]%32]>>(word[len(word)-1]%32)&1 == 0 {
		return 0
	}
	for i := range len(word) {
		if lower[i] = word[i]; word[i]-'A' < 26 {
			lower[i] += 'a' - 'A'
		}
	}
	return v.senses[string(lower[:len(word)])]
}
