package role

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	ss "github.com/foretune/foretune/searchspace"
)

// wide returns a parameter with a range that its name's role could have.
func wide(name string) ss.Definition {
	d := ss.Definition{Name: name, Type: ss.TypeFloat, Min: 1e-8, Max: 10, Log: true}
	if role := byName(name); role == "dropout" || role == "momentum" {
		d.Max = 0.99
	}
	return d
}

func list(name string, values ...any) ss.Definition {
	return ss.Definition{Name: name, Type: ss.TypeChoice, Values: values}
}

func TestUsualSpellings(t *testing.T) {
	for want, names := range map[string]string{
		"learning-rate": "lr LR learning_rate learning-rate learningRate model.optimizer.lr optim/lr actor_lr init_lr learning_rate_init lr0 lr_backbone exp.lr max_lr mlp__learning_rate_init",
		"weight-decay":  "weight_decay weight-decay wd optimizer.weight_decay l2 l2_reg alpha clf__alpha",
		"batch-size":    "batch_size batch-size batchSize per_device_train_batch_size data.batch_size bs batch minibatch_size",
		"dropout":       "dropout dropout_1 dropout-rate hidden_dropout_prob attention_dropout lora_dropout attn_pdrop drop",
		"duration":      "epochs num_train_epochs trainer.max_epochs n_estimators num_boost_round max_iter total_timesteps",
		"width":         "hidden_size units units_2 n_units_l0 hidden_layer_sizes d_model n_embd num_filters lora_r",
		"layers":        "layers num_layers num_hidden_layers n_layer depth",
		"tree-depth":    "max_depth max-depth xgb__max_depth",
		"momentum":      "momentum adam_beta1 beta_1",
		"epsilon":       "adam_epsilon eps optimizer.eps",
		"clip-norm":     "max_grad_norm gradient_clip_val clipnorm",
		"entropy":       "ent_coef entropy_coeff",
		"minor":         "warmup_steps warmup_epochs min_lr lr_decay seed",
		"": "x x0 color lr_factor dropout_schedule_power target_epsilon lora_alpha buffer_alpha steps vc 学习率 . _ 7 lr_scheduler " +
			"freeze_epochs early_stopping_epochs check_val_every_n_epoch swa_epoch_start num_frozen_layers beam_width bn_momentum warmup_bias_lr min_learning_rate one_minus_gae_lambda",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := Of([]ss.Definition{wide(name)})[name]; got != want {
				t.Errorf("%s has the role %q, want %q", name, got, want)
			}
		}
	}
}

func TestEverySpellingLeadsToItsRole(t *testing.T) {
	for role, names := range spellings {
		for name := range strings.FieldsSeq(names) {
			if got := byName(strings.TrimPrefix(name, "=")); got != role {
				t.Errorf("%s is listed under %s, but read as %q", name, role, got)
			}
		}
	}
	if spelt, all := slices.Sorted(maps.Keys(spellings)), slices.Sorted(slices.Values(Names()[1:])); !slices.Equal(spelt, all) {
		t.Errorf("%v have spellings, but the table has %v", spelt, all)
	}
}

func TestOtherParametersSettleAVagueName(t *testing.T) {
	when := func(d ss.Definition, model string) ss.Definition {
		d.When = []ss.Condition{{Name: "model", Values: []any{model}}}
		return d
	}
	given := func(d ss.Definition, role string) ss.Definition { d.Role = role; return d }
	between := func(name string, low, high float64) ss.Definition {
		return ss.Definition{Name: name, Type: ss.TypeFloat, Min: low, Max: high}
	}
	for want, definitions := range map[string][]ss.Definition{
		"map[alpha:tree-penalty eta:shrinkage gamma:tree-penalty max_depth:tree-depth]": {wide("eta"), wide("max_depth"), wide("gamma"), wide("alpha")},
		"map[learning_rate:shrinkage n_estimators:duration]":                            {wide("learning_rate"), wide("n_estimators")},
		"map[depth:tree-depth l2_leaf_reg:tree-penalty]":                                {wide("depth"), wide("l2_leaf_reg")},
		"map[C:inverse-penalty gamma:kernel-gamma]":                                     {wide("C"), wide("gamma"), between("epsilon", 0.01, 1)},
		"map[gamma:discount]": {between("gamma", 0.9, 0.9999), between("StepLR.gamma", 0.9, 0.99), between("focal_gamma", 0.9, 1), between("alpha", 0, 1)},
		"map[]":               {wide("gamma"), list("learning_rate", "constant", "adaptive"), given(wide("lr"), None), between("c", -1, 1)},
		"map[a.lr:shrinkage b.lr:learning-rate max_depth:tree-depth units:width]": {
			when(wide("a.lr"), "trees"), when(wide("max_depth"), "trees"), when(wide("b.lr"), "net"), when(wide("units"), "net"),
		},
		"map[lr:learning-rate max_depth:tree-depth x:dropout]":                      {given(wide("lr"), "learning-rate"), wide("max_depth"), given(wide("x"), "dropout")},
		"map[depth:tree-depth iterations:duration learning_rate:shrinkage]":         {wide("iterations"), wide("learning_rate"), wide("depth")},
		"map[drop_rate:dropout lambda:tree-penalty lr:shrinkage num_leaves:leaves]": {wide("lr"), wide("drop_rate"), wide("num_leaves"), between("lambda", 0, 10)},
		"map[eta:shrinkage max_depth:tree-depth]":                                   {wide("eta"), when(wide("max_depth"), "gbtree")},
		"map[gamma:kernel-gamma svc.C:inverse-penalty]":                             {wide("svc.C"), when(wide("gamma"), "rbf")},
		"map[lr:learning-rate num_layers:layers]":                                   {wide("lr"), between("max_features", 5000, 50000), wide("num_layers")},
		"map[lr:learning-rate]": {
			wide("lr"), between("l1", 4, 256), between("step_size", 1, 9), between("gamma", 0.8, 0.99), between("epsilon", 0, 1),
			between("alpha", 0.01, 1), between("stochastic_depth", 0, 0.5), between("tsne.learning_rate", 10, 1000),
		},
		"map[act:activation lr_scheduler_type:schedule]": {list("act", "relu", "tanh"), list("lr_scheduler_type", "cosine", "constant")},
	} {
		if got := fmt.Sprint(Of(definitions)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func profile(t *testing.T, d ss.Definition) []float64 {
	t.Helper()
	space, err := ss.New(ss.Const("first", 1), d)
	if err != nil {
		t.Fatal(err)
	}
	return Hints(space, Table)[0].Profile
}

func TestAProfileFollowsTheRealValues(t *testing.T) {
	ordinal := func(values ...any) ss.Definition {
		return ss.Definition{Name: "width", Type: ss.TypeOrdinal, Values: values}
	}
	for _, c := range []struct {
		ss.Definition
		best int // the knot
	}{
		{ss.Definition{Name: "lr", Type: ss.TypeFloat, Min: 0.1, Max: 100, Log: true}, 0},
		{ss.Definition{Name: "lr", Type: ss.TypeFloat, Min: 1e-12, Max: 1e-7, Log: true}, knots - 1},
		{ss.Definition{Name: "weight_decay", Type: ss.TypeFloat, Min: 1e-3, Max: 1, Log: true, Zero: true}, 0},
		{ordinal(512, 64, 8), 0},
		{list("width", 8, 512, 64), 1},
		{list("optimizer", "sgd", "rmsprop", "AdamW"), 2},
	} {
		if got := profile(t, c.Definition); got[c.best] != floats.Min(got) || floats.Max(got) <= got[c.best] {
			t.Errorf("%+v has the profile %.2f, which should be least at %d", c.Definition, got, c.best)
		}
	}
	coded := ss.Definition{Name: "lr_index", Type: ss.TypeInt, Max: 10}
	if got := profile(t, coded); floats.Max(got)-floats.Min(got) > 2*math.Abs(Table[0].Slope)+1e-9 {
		t.Errorf("an index is read as a rate: %.2f", got)
	}
	if got := profile(t, wide("x")); got != nil {
		t.Errorf("an unknown name has the profile %.2f", got)
	}
}

func TestEveryProfileIsFinite(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		ends := rapid.SliceOfNDistinct(rapid.SampledFrom([]float64{-1e300, -1, 0, 5e-324, 1e-9, 0.5, 1, 2, 1e300}), 2, 2, rapid.ID).Draw(r, "ends")
		d := ss.Definition{Name: "x", Type: ss.TypeFloat, Min: slices.Min(ends), Max: slices.Max(ends), Role: rapid.SampledFrom(Names()).Draw(r, "role")}
		if rapid.Bool().Draw(r, "listed") {
			d.Type, d.Min, d.Max, d.Values = ss.TypeOrdinal, 0, 0, []any{ends[0], nil, "auto", ends[1]}
		}
		if got := profile(t, d); !(math.Abs(floats.Sum(got)) < 1e-6) {
			r.Fatalf("%+v has the profile %v", d, got)
		}
	})
}
