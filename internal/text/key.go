package text

// Key returns a metric's name in the form in which names are compared: in lower case, with a space for each
// of the joints _ - / and . It has the same length, so "Val/Loss" and "val_loss" are both "val loss".
func Key(name string) string {
	key := []byte(name)
	for i, c := range key {
		switch {
		case 'A' <= c && c <= 'Z':
			key[i] += 'a' - 'A'
		case c == '_' || c == '-' || c == '/' || c == '.':
			key[i] = ' '
		}
	}
	return string(key)
}
