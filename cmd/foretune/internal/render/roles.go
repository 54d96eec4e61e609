package render

import (
	"cmp"
	"strings"

	"github.com/foretune/foretune/internal/role"
	"github.com/foretune/foretune/searchspace"
)

// Roles lists the role of each parameter that is searched.
func Roles(space *searchspace.Space) string {
	roles := role.Of(space.Definitions())
	var rows [][2]string
	for _, axis := range space.Axes() {
		rows = append(rows, [2]string{axis.Name, cmp.Or(roles[axis.Name], role.None)})
	}
	if rows == nil {
		return ""
	}
	var b strings.Builder
	linef(&b, "Roles, which guide the first trials; set a parameter's role to change one:")
	columns(&b, rows)
	return b.String()
}
