package role

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/foretune/foretune/searchspace"
)

// None is the role of a parameter of which nothing is assumed.
const None = "none"

// spellings holds the ways in which each role's names end, as in "actor_lr" or "model.optimizer.lr".
// One that starts with = is too short or vague for that, and must be the whole of the name's last part.
var spellings = map[string]string{
	"learning-rate": "lr learning_rate learningrate learn_rate lrate =eta =step_size_init",
	"shrinkage":     "shrinkage shrinkage_rate",
	"weight-decay": "weight_decay weightdecay wd l1 l2 l1_reg l2_reg l2_regularization l2_penalty l1_penalty regularization regularisation " +
		"reg_param reg_strength =alpha =lambda =reg",
	"tree-penalty": "reg_alpha reg_lambda lambda_l1 lambda_l2 l2_leaf_reg min_split_loss min_split_gain min_gain_to_split min_samples_split",
	"leaf-size":    "min_child_weight min_child_samples min_samples_leaf min_data_in_leaf min_sum_hessian_in_leaf min_node_size",
	"tree-depth":   "max_depth tree_depth",
	"leaves":       "num_leaves max_leaves max_leaf_nodes n_leaves",
	"subsample": "subsample colsample_bytree colsample_bylevel colsample_bynode colsample bagging_fraction feature_fraction " +
		"max_features max_samples =rsm =mtry",
	"duration": "epochs epoch n_estimators num_estimators num_boost_round num_round num_rounds nrounds n_rounds n_trees num_trees ntree " +
		"max_iter n_iter iterations max_steps train_steps training_steps total_steps timesteps batches_per_epoch steps_per_epoch",
	"width": "width units hidden hidden_size hidden_sizes hidden_dim hidden_dims hidden_layer_sizes layer_size neurons cells filters channels " +
		"d_model d_ff model_dim embed embd embed_dim embed_size embedding_dim embedding_size emb_dim emb_size intermediate_size " +
		"dim_feedforward ffn_dim fc_size lora_rank lora_r",
	"layers":          "layers n_layer num_layer nlayers blocks depth",
	"batch-size":      "batch_size batchsize minibatch_size bsz =bs =batch",
	"dropout":         "dropout drop_out dropout_rate dropout_prob dropout_p dropout_ratio drop_rate drop_prob drop_path drop_path_rate pdrop =drop",
	"momentum":        "momentum beta1 beta_1 =b1",
	"second-moment":   "beta2 beta_2 =b2",
	"epsilon":         "adam_epsilon adam_eps =eps =epsilon",
	"clip-norm":       "grad_norm grad_clip gradient_clip gradient_clip_val gradient_clipping clip_norm clipnorm clip_grad",
	"discount":        "discount discount_factor",
	"gae-lambda":      "gae_lambda",
	"entropy":         "ent_coef entropy_coef entropy_coeff entropy_coefficient entropy_cost entropy_weight",
	"clip-range":      "clip_range cliprange clip_eps clip_epsilon clip_param clip_coef clip_ratio",
	"inverse-penalty": "=c svm_c svc_c",
	"kernel-gamma":    "svm_gamma svc_gamma rbf_gamma kernel_gamma",
	"activation":      "activation activation_fn activation_function nonlinearity act act_fn",
	"optimizer":       "optimizer optimiser optimizer_name optimizer_type optim =opt =solver",
	"schedule":        "schedule scheduler scheduler_type schedule_type",
	"minor": "warmup warmup_steps warmup_ratio warmup_epochs warmup_proportion warmup_lr min_lr end_lr final_lr lr_decay linear_decay exponential_decay " +
		"decay_steps decay_epochs label_smoothing patience tol seed random_state l1_ratio heads nhead n_head " +
		"buffer_size learning_starts target_update_interval vf_coef vf_clip_eps =criterion",
}

// roleSpelt is the inverse of spellings.
var roleSpelt = func() map[string]string {
	roles := map[string]string{}
	for role, list := range spellings {
		for spelling := range strings.FieldsSeq(list) {
			roles[spelling] = role
		}
	}
	return roles
}()

// Names returns every role that a user can give.
func Names() []string {
	names := []string{None}
	for _, r := range Table {
		names = append(names, r.Name)
	}
	return names
}

// Check returns an error if a parameter is given a role that there is not, or that its values don't suit.
func Check(d searchspace.Definition) error {
	switch {
	case d.Role == "" || d.Role == None:
	case !slices.Contains(Names(), d.Role):
		return fmt.Errorf("there is no role %q; use one of %s", d.Role, strings.Join(Names(), ", "))
	case d.Type != searchspace.TypeConst && !suits(d.Role, d):
		return fmt.Errorf("the role %s is not for values of this kind; remove it", d.Role)
	}
	return nil
}

// Of returns the role of each parameter that has one, by name: the one that it was given, or else that of its name.
func Of(definitions []searchspace.Definition) map[string]string {
	// What a name such as learning_rate or gamma means depends on the model, which the others in its branch of the space show.
	spelt, models := make([]string, len(definitions)), map[string]model{}
	for i, d := range definitions {
		if spelt[i] = d.Role; d.Role == "" {
			spelt[i] = byName(d.Name)
			if !plausible(spelt[i], d) {
				spelt[i] = ""
			}
		}
		if models[branch(d)] |= modelOf[spelt[i]]; treeCount.MatchString(d.Name) {
			models[branch(d)] |= trees
		}
	}
	roles := map[string]string{}
	for i, d := range definitions {
		role := spelt[i]
		if d.Role == "" {
			role = inContext(role, d, models[branch(d)])
		}
		if d.Type != searchspace.TypeConst && suits(role, d) {
			roles[d.Name] = role
		}
	}
	return roles
}

func branch(d searchspace.Definition) string { return fmt.Sprint(d.When) }

// A model is a set of kinds of model.
type model int

const (
	trees model = 1 << iota
	network
	kernel
)

var modelOf = map[string]model{
	"tree-penalty": trees, "leaf-size": trees, "tree-depth": trees, "leaves": trees, "subsample": trees, "shrinkage": trees,
	"width": network, "batch-size": network, "dropout": network, "momentum": network, "optimizer": network,
	"inverse-penalty": kernel,
}

var treeCount = regexp.MustCompile(`estimators|boost_round|trees?$`)

// inContext settles a name that means different things in different models, or gives it no role.
func inContext(role string, d searchspace.Definition, m model) string {
	parts, _ := words(d.Name)
	last := parts[len(parts)-1]
	low, high := extent(d)
	switch {
	case m == trees && role == "learning-rate":
		return "shrinkage"
	case m == trees && role == "layers":
		return "tree-depth"
	case m == trees && (role == "weight-decay" || last == "gamma"):
		return "tree-penalty"
	case last == "gamma" && m == kernel:
		return "kernel-gamma"
	case last == "gamma" && low >= 0.8 && high <= 1: // a scheduler's gamma has a wider range, or its name says so
		if !strings.Contains(d.Name, "lr") && !strings.Contains(d.Name, "sched") {
			return "discount"
		}
	}
	return role
}

// plausible is false where a name is common outside its role too, and the range is not one that the role would have.
func plausible(role string, d searchspace.Definition) bool {
	parts, _ := words(d.Name)
	low, high := extent(d)
	switch last := parts[len(parts)-1]; {
	case role == "inverse-penalty", role == "weight-decay" && (last == "alpha" || last == "lambda"):
		return low > 0 && low <= high/100 // a penalty spans powers of ten
	case role == "epsilon":
		return low <= 1e-5 // unlike that of ε-greedy, or of a support vector regression
	}
	return true
}

// extent returns the least and the greatest of a parameter's numbers above zero, or of its range.
func extent(d searchspace.Definition) (low, high float64) {
	low, high = d.Min, d.Max
	for _, value := range d.Values {
		if v, ok := number(value); ok && v > 0 {
			if high = max(high, v); low == 0 || v < low {
				low = v
			}
		}
	}
	return low, high
}

// suits reports whether a parameter's values are of a role's kind: labels, or at least two numbers.
func suits(role string, d searchspace.Definition) bool {
	i := index(Table, role)
	if i < 0 {
		return false
	}
	numbers := 0
	for _, value := range d.Values {
		if _, ok := number(value); ok {
			numbers++
		}
	}
	numeric := d.Values == nil || numbers >= 2
	return role == "minor" || numeric == (Table[i].Usual.Labels == nil)
}

var (
	lastPart = regexp.MustCompile(`^.*(\.|/|:|__)`)
	hump     = regexp.MustCompile(`([a-z])([A-Z])`)
	joint    = regexp.MustCompile(`[^\pL\pN]+`)
	// A name may end in a layer's number, or in a word that leaves its meaning as it is.
	filler = regexp.MustCompile(`(_?\d+|_l\d+|_layer_?\d+|_init|_initial|_start|_max|_value|_index|_idx|_log|_exp)$`)
)

// words splits a name, and reports whether its values only stand for the real ones, as those of log_lr do.
func words(name string) (parts []string, coded bool) {
	parts = joint.Split(strings.ToLower(hump.ReplaceAllString(name, "${1}_$2")), -1)
	return parts, slices.ContainsFunc(parts, func(word string) bool {
		return slices.Contains([]string{"log", "log2", "log10", "exp", "exponent", "index", "idx"}, word)
	})
}

// byName returns the role of the longest spelling with which a name ends, or "".
func byName(name string) string {
	own, _ := words(lastPart.ReplaceAllString(name, ""))
	all, _ := words(name)
	short, long := strings.Join(own, "_"), strings.Join(all, "_")
	for {
		for ending, more := long, true; more; _, ending, more = strings.Cut(ending, "_") {
			if role := roleSpelt[ending]; role != "" {
				return role
			}
		}
		if role := roleSpelt["="+short]; role != "" {
			return role
		}
		trimmed := filler.ReplaceAllString(long, "")
		if trimmed == long {
			return ""
		}
		long, short = trimmed, filler.ReplaceAllString(short, "")
	}
}
