package optuna

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver

	"github.com/foretune/foretune/tuner"
)

// SQLiteHeader is how an SQLite database begins.
const SQLiteHeader = "SQLite format 3\x00"

// ReadSQLite is like [Read], for the database of Optuna 3 or later at an absolute path. It changes no data.
func ReadSQLite(path, name string, metric tuner.Metric) ([]tuner.Trial, error) {
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=ro&_pragma=busy_timeout(10000)"}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	tx, err := db.Begin() // so that a running study is seen at one moment
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // nothing was written
	studies, err := load(tx)
	if err != nil {
		return nil, fmt.Errorf("it cannot be read as the database of Optuna 3 or later: %w", err)
	}
	return trialsOf(studies, name, metric)
}

var (
	stateNamed     = map[string]state{"RUNNING": running, "COMPLETE": complete, "PRUNED": pruned, "FAIL": failed, "WAITING": waiting}
	directionNamed = map[string]direction{"MINIMIZE": minimize, "MAXIMIZE": maximize}
	// SQL has no such numbers, so a column beside each value names them.
	nonFinite = map[string]float64{"INF_POS": math.Inf(1), "INF_NEG": math.Inf(-1), "NAN": math.NaN()}
)

// A row is the same five columns of any table: whose it is, a number, and what it holds.
type row struct {
	owner, index int
	value        sql.NullFloat64
	word, text   string
}

func (r row) number() number {
	if v, ok := nonFinite[r.word]; ok {
		return number(v)
	}
	return number(r.value.Float64)
}

// load returns the studies in a database.
func load(tx *sql.Tx) (all []*study, err error) {
	s, studies, trials := storage{distributions: map[string]*distribution{}}, map[int]*study{}, map[int]*trial{}
	each := func(query string, take func(row) error) {
		if err == nil {
			err = scan(tx, query, take)
		}
	}
	ofStudies := func(query string, take func(*study, row) error) {
		each(query, func(r row) error { return within(studies, r, take) })
	}
	ofTrials := func(query string, take func(*trial, row) error) {
		each(query, func(r row) error { return within(trials, r, take) })
	}
	each("SELECT study_id, 0, NULL, study_name, '' FROM studies ORDER BY study_id", func(r row) error {
		studies[r.owner] = &study{name: r.word}
		all = append(all, studies[r.owner])
		return nil
	})
	ofStudies("SELECT study_id, 0, NULL, direction, '' FROM study_directions ORDER BY objective", func(st *study, r row) error {
		st.directions = append(st.directions, directionNamed[r.word])
		return nil
	})
	ofStudies("SELECT study_id, 0, NULL, '', value_json FROM study_system_attributes WHERE key = '"+metricNamesAttr+"'", func(st *study, r row) error {
		return json.Unmarshal([]byte(r.text), &st.metricNames)
	})
	const times = "replace(ifnull(datetime_start, '') || '/' || ifnull(datetime_complete, ''), ' ', 'T')"
	ofStudies("SELECT study_id, trial_id, NULL, state, "+times+" FROM trials ORDER BY trial_id", func(st *study, r row) error {
		if err := s.create(st, entry{State: stateNamed[r.word]}); err != nil {
			return err
		}
		t := st.trials[len(st.trials)-1]
		t.started, t.finished, _ = strings.Cut(r.text, "/")
		trials[r.index] = t
		return nil
	})
	ofTrials("SELECT trial_id, 0, param_value, param_name, distribution_json FROM trial_params", func(t *trial, r row) error {
		return s.setParam(t, r.word, number(r.value.Float64), r.text)
	})
	ofTrials("SELECT trial_id, 0, value, value_type, '' FROM trial_values ORDER BY objective", func(t *trial, r row) error {
		t.values = append(t.values, r.number())
		return nil
	})
	ofTrials("SELECT trial_id, step, intermediate_value, intermediate_value_type, '' FROM trial_intermediate_values", func(t *trial, r row) error {
		t.curve[r.index] = r.number()
		return nil
	})
	ofTrials("SELECT trial_id, 0, NULL, key, value_json FROM trial_user_attributes", func(t *trial, r row) error {
		t.setMetrics(map[string]json.RawMessage{r.word: json.RawMessage(r.text)})
		return nil
	})
	return all, err
}

// within passes a row to its owner, unless that has been deleted.
func within[T any](owners map[int]*T, r row, take func(*T, row) error) error {
	if owner := owners[r.owner]; owner != nil {
		return take(owner, r)
	}
	return nil
}

func scan(tx *sql.Tx, query string, take func(row) error) error {
	rows, err := tx.Query(query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		var r row
		if err = rows.Scan(&r.owner, &r.index, &r.value, &r.word, &r.text); err == nil {
			err = take(r)
		}
	}
	return errors.Join(err, rows.Err())
}
