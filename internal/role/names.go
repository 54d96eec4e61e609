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
	"tree-penalty": "reg_alpha reg_lambda lambda_l1 lambda_l2 l2_leaf_reg min_split_loss min_split_gain min_gain_to_split min_samples_split min_impurity_decrease",
	"leaf-size":    "min_child_weight min_child_samples min_samples_leaf min_data_in_leaf min_sum_hessian_in_leaf min_node_size",
	"tree-depth":   "max_depth tree_depth",
	"leaves":       "num_leaves max_leaves max_leaf_nodes n_leaves",
	"subsample": "subsample colsample_bytree colsample_bylevel colsample_bynode colsample bagging_fraction feature_fraction " +
		"max_features max_samples =rsm =mtry",
	"duration": "epochs n_epoch num_epoch max_epoch =epoch n_estimators num_estimators num_boost_round num_round num_rounds nrounds n_rounds n_trees num_trees ntree " +
		"max_iter n_iter iterations max_steps train_steps training_steps total_steps timesteps batches_per_epoch steps_per_epoch",
	"width": "width units hidden hidden_size hidden_sizes hidden_dim hidden_dims hidden_layer_sizes layer_size neurons cells filters filter channels " +
		"d_model d_ff model_dim embed embd embed_dim embed_size embedding_dim embedding_size emb_dim emb_size intermediate_size " +
		"dim_feedforward ffn_dim fc_size lora_rank lora_r",
	"layers":          "layers n_layer num_layer nlayers blocks depth",
	"batch-size":      "batch_size batchsize minibatch_size bsz =mbs =bs =batch",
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
	"minor": "warmup warmup_steps warmup_ratio warmup_epochs warmup_proportion warmup_lr min_lr lr_min end_lr final_lr lr_decay linear_decay exponential_decay " +
		"decay_steps decay_epochs label_smoothing label_smoothing_factor patience tol seed random_state l1_ratio heads nhead n_head " +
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

var (
	lastPart = regexp.MustCompile(`^.*(\.|/|:|__)`)
	hump     = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	joint    = regexp.MustCompile(`[^\pL\pN]+`)
	// A name may end in a layer's number, a part of the model, or a word that leaves its meaning as it is.
	filler = regexp.MustCompile(`(_?\d+|_l\d+|_layer_?\d+|_(init|initial|start|max|value|index|idx|log|exp|train|input|actor|critic|backbone|head|encoder|decoder|bynode))$`)
	// Before a role's spelling, these words make it something else, as in freeze_layers or bn_momentum.
	veto = regexp.MustCompile(`(^|_)(freeze|frozen|patience|stop|stopping|every|start|warmup|min|ema|bn|minus|beam|kernel|val|eval)_`)
)

// coded reports whether a name says that its values only stand for the real ones, as log_lr does.
func coded(name string) bool {
	return slices.ContainsFunc(split(lastPart.ReplaceAllString(name, "")), func(word string) bool {
		return slices.Contains([]string{"log", "log2", "log10", "exp", "exponent", "index", "idx"}, word)
	})
}

func split(name string) []string {
	return joint.Split(strings.ToLower(hump.ReplaceAllString(name, "${1}_$2")), -1)
}

// spelling returns a name in lower case, with _ for every joint.
func spelling(name string) string { return strings.Join(split(name), "_") }

// byName returns the role of the longest spelling with which a name ends, or "".
func byName(name string) string {
	short, long := spelling(lastPart.ReplaceAllString(name, "")), spelling(name)
	for {
		for ending, more := long, true; more; _, ending, more = strings.Cut(ending, "_") {
			if role := roleSpelt[ending]; role != "" && role != "minor" && veto.MatchString(strings.TrimSuffix(short, ending)) {
				return ""
			} else if role != "" {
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
