<abi-corpus version='2.1'>
  <elf-variable-symbols>
    <elf-symbol name='abi_rush_aten_abs' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_abs_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_abs_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_adaptive_max_pool1d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_adaptive_max_pool2d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_adaptive_max_pool2d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_adaptive_max_pool2d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_adaptive_max_pool2d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_adaptive_max_pool3d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_adaptive_max_pool3d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_adaptive_max_pool3d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_adaptive_max_pool3d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_add' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_add_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_add_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_add_scalar' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_add_scalar_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_add_scalar_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_amax' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_amax_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_amin' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_amin_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_arange' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_arange_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_argmax' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_argmax_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_cat' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_cat_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_clamp' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_clamp_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_clamp_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_clone' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_clone_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_constant_pad_nd' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_constant_pad_nd_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_contiguous' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_conv2d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_copy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_copy_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_copy_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_div' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_div_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_div_mode' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_div_mode_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_div_mode_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_div_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_div_scalar' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_div_scalar_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_div_scalar_mode' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_div_scalar_mode_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_div_scalar_mode_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_div_scalar_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_embedding' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_embedding_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_eq' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_eq_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_eq_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_exp' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_exp_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_exp_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_expand' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_floor_divide' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_floor_divide_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_floor_divide_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_floor_divide_scalar' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_floor_divide_scalar_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_floor_divide_scalar_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_fmod' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_fmod_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_fmod_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_fmod_scalar' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_fmod_scalar_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_fmod_scalar_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_full' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_full_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_gather' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_gather_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_gelu' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_gelu_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_gelu_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_gt' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_gt_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_gt_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_index_select' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_index_select_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_layer_norm' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_linear' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_linear_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_log' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_log_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_log_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_lt' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_lt_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_lt_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_matmul' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_matmul_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_maximum' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_maximum_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_mean' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_mean_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_minimum' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_minimum_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_mul' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_mul_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_mul_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_mul_scalar' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_mul_scalar_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_mul_scalar_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_neg' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_neg_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_neg_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_ones' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_ones_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_pad' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_permute' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_pow_scalar' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_pow_scalar_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_pow_scalar_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reflection_pad1d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reflection_pad1d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reflection_pad1d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reflection_pad1d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reflection_pad2d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reflection_pad2d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reflection_pad2d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reflection_pad2d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reflection_pad3d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reflection_pad3d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reflection_pad3d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reflection_pad3d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_relu' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_relu_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_relu_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_remainder' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_remainder_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_remainder_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_remainder_scalar' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_remainder_scalar_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_remainder_scalar_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_replication_pad1d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_replication_pad1d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_replication_pad1d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_replication_pad1d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_replication_pad2d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_replication_pad2d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_replication_pad2d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_replication_pad2d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_replication_pad3d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_replication_pad3d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_replication_pad3d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_replication_pad3d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_reshape' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_scaled_dot_product_attention' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_select' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_sigmoid' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_sigmoid_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_sigmoid_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_silu' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_silu_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_silu_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_slice' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_softmax' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_softmax_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_sqrt' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_sqrt_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_sqrt_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_squeeze' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_stack' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_stack_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_sub' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_sub_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_sub_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_sum' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_sum_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_tanh' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_tanh_in_place' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_tanh_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_to_dtype' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_topk' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_topk_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_transpose' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_unsqueeze' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest1d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest1d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest1d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest1d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest2d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest2d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest2d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest2d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest3d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest3d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest3d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest3d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest_exact1d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest_exact1d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest_exact1d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest_exact1d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest_exact2d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest_exact2d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest_exact2d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest_exact2d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest_exact3d' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest_exact3d_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest_exact3d_backward_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_upsample_nearest_exact3d_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_where' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_where_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_zeros' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_aten_zeros_out' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_bags' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_bounds' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_cuda_allows_tf32' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_cuda_current_stream' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_cuda_device_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_cuda_set_allow_tf32' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_cuda_set_current_stream' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_cuda_stream_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_cuda_stream_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_cuda_stream_synchronize' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_cuda_stream_wait' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_cuda_synchronize' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_decay' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_device' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_device_parse' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_device_type' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_device_type_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_dtype' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_dtype_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_dtype_size' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_embeddings_add_gradients' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_embeddings_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_embeddings_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_embeddings_lookup' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_embeddings_lookup_into' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_embeddings_options' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_embeddings_update' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_embeddings_warnings' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_isa' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_kind' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_last_error' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_layout' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_list' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_load_options' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_memory' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_memory_format' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_description' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_generated_source' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_input_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_input_example' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_input_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_is_stateful' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_load' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_load_buffer' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_output_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_plan' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_profile' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_release_scratch' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_retain' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_run' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_model_save_kernels' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_npy_load' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_accepts' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_at' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_call' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_declare' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_definition' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_fail' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_find' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_functional' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_infer' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_parameter_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_parameter_is_written' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_parameter_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_positional_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_register' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_result_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_result_parameter' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_op_schema' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_optimizer' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_optimizer_kind' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_optimizer_moments' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_pooling' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_router_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_router_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_router_route' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_router_route_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_router_split' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_row_bytes' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_row_format' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_rows_dequantize' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_rows_quantize' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_safetensors_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_safetensors_get' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_safetensors_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_safetensors_open' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_safetensors_save' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_set_seed' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_set_threads' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_shard' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_sparse_coalesce' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_sparse_coo_tensor' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_sparse_dim' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_sparse_indices' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_sparse_is_coalesced' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_sparse_nnz' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_sparse_to_dense' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_sparse_values' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_split_combine' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_split_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_split_get_parts' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_split_parts' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_split_spread' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_split_weights_gradient' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_state_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_state_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_status' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_table' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_apply' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_auto_schedule' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_axis' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_buffer_dtype' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_buffer_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_buffer_rank' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_buffer_sizes' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_builtin_reducer' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_cache_accesses' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_cast' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_compile' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_compress_buffer' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_compute' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_compute_at' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_compute_inline' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_context_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_context_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_custom_reducer' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_distribute_loop' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_eliminate_dead_stores' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_expr_dtype' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_expr_text' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_flatten' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_function_at' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_fuse_loops' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_kernel_call' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_kernel_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_kernel_output_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_kernel_source' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_load' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_loop_text' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_loops' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_loops_for' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_loops_in' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_nest_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_nest_text' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_normalize' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_number' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_parallel' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_parameter' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_placeholder' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_reduce' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_reorder' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_rfactor' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_set_gpu_block_index' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_set_gpu_thread_index' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_simplify' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_size_variable' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_slice_head' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_slice_tail' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_split_with_mask' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_split_with_tail' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_take_status' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_tile' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_unroll' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_variable' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_te_vectorize' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_alias' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_const_data' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_device' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_dtype' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_empty' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_from_dlpack' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_is_contiguous' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_layout' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_lazy_clone' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_mutable_data' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_numel' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_rank' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_sizes' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_storage_offset' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_strides' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_to_dlpack' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_to_sparse' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_tensor_wrap' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_threads' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_value' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_value_clear' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_rush_version' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-variable-symbols>
  <abi-instr address-size='64' path='abi.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='rush_bounds' id='31384822'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RUSH_BOUNDS_FATAL' value='0'/>
      <enumerator name='RUSH_BOUNDS_WARNING' value='1'/>
      <enumerator name='RUSH_BOUNDS_IGNORE' value='2'/>
    </enum-decl>
    <enum-decl name='rush_decay' id='b213267f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RUSH_DECAY_NONE' value='0'/>
      <enumerator name='RUSH_DECAY_L2' value='1'/>
      <enumerator name='RUSH_DECAY_DECOUPLE' value='2'/>
    </enum-decl>
    <enum-decl name='rush_device_type' id='e99a7fe6'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RUSH_DEVICE_CPU' value='0'/>
      <enumerator name='RUSH_DEVICE_META' value='1'/>
      <enumerator name='RUSH_DEVICE_CUDA' value='2'/>
    </enum-decl>
    <enum-decl name='rush_dtype' id='df442231'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RUSH_BOOL' value='0'/>
      <enumerator name='RUSH_UINT8' value='1'/>
      <enumerator name='RUSH_INT8' value='2'/>
      <enumerator name='RUSH_INT16' value='3'/>
      <enumerator name='RUSH_INT32' value='4'/>
      <enumerator name='RUSH_INT64' value='5'/>
      <enumerator name='RUSH_FLOAT16' value='6'/>
      <enumerator name='RUSH_BFLOAT16' value='7'/>
      <enumerator name='RUSH_FLOAT32' value='8'/>
      <enumerator name='RUSH_FLOAT64' value='9'/>
    </enum-decl>
    <enum-decl name='rush_kind' id='5e30fa2d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RUSH_KIND_DEFAULT' value='0'/>
      <enumerator name='RUSH_KIND_NONE' value='1'/>
      <enumerator name='RUSH_KIND_TENSOR' value='2'/>
      <enumerator name='RUSH_KIND_BOOL' value='3'/>
      <enumerator name='RUSH_KIND_INT' value='4'/>
      <enumerator name='RUSH_KIND_FLOAT' value='5'/>
      <enumerator name='RUSH_KIND_STRING' value='6'/>
      <enumerator name='RUSH_KIND_LIST' value='7'/>
      <enumerator name='RUSH_KIND_DTYPE' value='8'/>
      <enumerator name='RUSH_KIND_DEVICE' value='9'/>
      <enumerator name='RUSH_KIND_LAYOUT' value='10'/>
      <enumerator name='RUSH_KIND_MEMORY_FORMAT' value='11'/>
    </enum-decl>
    <enum-decl name='rush_layout' id='24c4a33d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RUSH_STRIDED' value='0'/>
      <enumerator name='RUSH_SPARSE_COO' value='1'/>
    </enum-decl>
    <enum-decl name='rush_memory_format' id='c258235a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RUSH_CONTIGUOUS_FORMAT' value='0'/>
      <enumerator name='RUSH_PRESERVE_FORMAT' value='1'/>
      <enumerator name='RUSH_CHANNELS_LAST' value='2'/>
      <enumerator name='RUSH_CHANNELS_LAST_3D' value='3'/>
    </enum-decl>
    <enum-decl name='rush_optimizer_kind' id='def40ad9'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RUSH_SGD' value='0'/>
      <enumerator name='RUSH_ADAGRAD' value='1'/>
      <enumerator name='RUSH_ROWWISE_ADAGRAD' value='2'/>
      <enumerator name='RUSH_ADAM' value='3'/>
      <enumerator name='RUSH_PARTIAL_ROWWISE_ADAM' value='4'/>
      <enumerator name='RUSH_LAMB' value='5'/>
      <enumerator name='RUSH_PARTIAL_ROWWISE_LAMB' value='6'/>
      <enumerator name='RUSH_LARS_SGD' value='7'/>
    </enum-decl>
    <enum-decl name='rush_pooling' id='f2cb83f3'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RUSH_POOL_SUM' value='0'/>
      <enumerator name='RUSH_POOL_MEAN' value='1'/>
      <enumerator name='RUSH_POOL_NONE' value='2'/>
    </enum-decl>
    <enum-decl name='rush_row_format' id='0d3471cd'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RUSH_ROWS_FP32' value='0'/>
      <enumerator name='RUSH_ROWS_FP16' value='1'/>
      <enumerator name='RUSH_ROWS_BF16' value='2'/>
      <enumerator name='RUSH_ROWS_FP8' value='3'/>
      <enumerator name='RUSH_ROWS_INT8' value='4'/>
      <enumerator name='RUSH_ROWS_INT4' value='5'/>
      <enumerator name='RUSH_ROWS_INT2' value='6'/>
      <enumerator name='RUSH_ROWS_TORCH_INT8' value='7'/>
      <enumerator name='RUSH_ROWS_TORCH_INT4' value='8'/>
      <enumerator name='RUSH_ROWS_TORCH_INT2' value='9'/>
    </enum-decl>
    <enum-decl name='rush_status' id='dc0bae11'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RUSH_OK' value='0'/>
      <enumerator name='RUSH_INVALID_ARGUMENT' value='1'/>
      <enumerator name='RUSH_UNSUPPORTED' value='2'/>
      <enumerator name='RUSH_NOT_FOUND' value='3'/>
      <enumerator name='RUSH_BAD_FILE' value='4'/>
      <enumerator name='RUSH_IO_ERROR' value='5'/>
      <enumerator name='RUSH_OUT_OF_MEMORY' value='6'/>
      <enumerator name='RUSH_DEVICE_ERROR' value='7'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <array-type-def dimensions='1' type-id='64f053d5' size-in-bits='128' id='33db3caf'>
      <subrange length='2' type-id='f0981eeb' id='52efc4ef'/>
    </array-type-def>
    <class-decl name='rush_bags' size-in-bits='384' is-struct='yes' visibility='default' id='4b9cec13'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='indices' type-id='3f2d7118' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='offsets' type-id='3f2d7118' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='weights' type-id='3f2d7118' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='batch_sizes' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='ranks' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_device' size-in-bits='64' is-struct='yes' visibility='default' id='10b3dcf6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='type' type-id='acd77aea' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='index' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_embeddings_options' size-in-bits='320' is-struct='yes' visibility='default' id='a18abf47'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='feature_tables' type-id='1f526493' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='feature_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='pooling' type-id='160c94c7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='bounds' type-id='909fbd16' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='output_format' type-id='0e455299' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='threads' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_list' size-in-bits='128' is-struct='yes' visibility='default' id='96693ac4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='items' type-id='f6920bc6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_load_options' size-in-bits='448' is-struct='yes' visibility='default' id='95462add'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device' type-id='63f899d1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='threads' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='no_fuse' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kernels' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='embedding_bits' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='allow_tf32' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='plan_only' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='scratch_limit' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_memory' size-in-bits='320' is-struct='yes' visibility='default' id='dbaaf3ff'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device' type-id='63f899d1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='read_only' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='owner' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_op_definition' size-in-bits='384' is-struct='yes' visibility='default' id='f90e3b55'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='schema' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='meta' type-id='f895f2b1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cpu' type-id='b270e2d9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='cuda' type-id='b270e2d9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_optimizer' size-in-bits='896' is-struct='yes' visibility='default' id='819ff4bb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kind' type-id='b2fbd145' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='decay' type-id='fe8329bb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='step' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='learning_rate' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='eps' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='weight_decay' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='beta1' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='beta2' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='momentum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='eta' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='max_gradient' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='max_norm' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='stochastic_rounding' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_shard' size-in-bits='384' is-struct='yes' visibility='default' id='ef4d3fc4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='table' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='first_row' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='rows' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='first_column' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='columns' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_split_parts' size-in-bits='320' is-struct='yes' visibility='default' id='9a3a8911'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='counts' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='warnings' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='lengths' type-id='64f053d5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='indices' type-id='64f053d5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='weights' type-id='64f053d5' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_table' size-in-bits='576' is-struct='yes' visibility='default' id='918f2e70'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rows' type-id='64f053d5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='format' type-id='0e455299' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='paged' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='width' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='remap' type-id='3f2d7118' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='moments' type-id='33db3caf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='first_row' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='first_column' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_te_loops' size-in-bits='128' is-struct='yes' visibility='default' id='2593ccdf'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='items' type-id='106c2147' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_te_parameter' size-in-bits='128' is-struct='yes' visibility='default' id='fada0a17'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='placeholder' type-id='888f5643' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='variable' type-id='491e138c' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rush_value' size-in-bits='192' is-struct='yes' visibility='default' id='d9a61d95'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='73718db1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='' type-id='ac5ab595' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='rush_bags' type-id='4b9cec13' id='8c15b708'/>
    <typedef-decl name='rush_bounds' type-id='31384822' id='909fbd16'/>
    <typedef-decl name='rush_cuda_stream' type-id='075513f9' id='752c40b5'/>
    <typedef-decl name='rush_decay' type-id='b213267f' id='fe8329bb'/>
    <typedef-decl name='rush_device' type-id='10b3dcf6' id='63f899d1'/>
    <typedef-decl name='rush_device_type' type-id='e99a7fe6' id='acd77aea'/>
    <typedef-decl name='rush_dtype' type-id='df442231' id='efa6b3e5'/>
    <typedef-decl name='rush_embeddings' type-id='8883197e' id='2008c1e9'/>
    <typedef-decl name='rush_embeddings_options' type-id='a18abf47' id='40ed380c'/>
    <typedef-decl name='rush_kind' type-id='5e30fa2d' id='73718db1'/>
    <typedef-decl name='rush_layout' type-id='24c4a33d' id='8d062031'/>
    <typedef-decl name='rush_list' type-id='96693ac4' id='ab8c35e3'/>
    <typedef-decl name='rush_load_options' type-id='95462add' id='6e425312'/>
    <typedef-decl name='rush_memory' type-id='dbaaf3ff' id='75ec2514'/>
    <typedef-decl name='rush_memory_format' type-id='c258235a' id='3702ae4e'/>
    <typedef-decl name='rush_model' type-id='1ed08d69' id='6737faf8'/>
    <typedef-decl name='rush_op' type-id='464b727b' id='6f9d7184'/>
    <typedef-decl name='rush_op_definition' type-id='f90e3b55' id='926a7c04'/>
    <typedef-decl name='rush_op_kernel' type-id='64048234' id='825d3ee4'/>
    <typedef-decl name='rush_op_meta' type-id='2483dd74' id='0027b86c'/>
    <typedef-decl name='rush_op_results' type-id='57df01d2' id='e2a9c9b9'/>
    <typedef-decl name='rush_optimizer' type-id='819ff4bb' id='0ffb0d4a'/>
    <typedef-decl name='rush_optimizer_kind' type-id='def40ad9' id='b2fbd145'/>
    <typedef-decl name='rush_pooling' type-id='f2cb83f3' id='160c94c7'/>
    <typedef-decl name='rush_router' type-id='ad1b0929' id='6b5d898e'/>
    <typedef-decl name='rush_row_format' type-id='0d3471cd' id='0e455299'/>
    <typedef-decl name='rush_safetensors' type-id='ba0904f1' id='741fb7a4'/>
    <typedef-decl name='rush_shard' type-id='ef4d3fc4' id='04c97945'/>
    <typedef-decl name='rush_split' type-id='88a65de4' id='6c5e0b81'/>
    <typedef-decl name='rush_split_parts' type-id='9a3a8911' id='6112d578'/>
    <typedef-decl name='rush_state' type-id='2175fb01' id='ab5a49fc'/>
    <typedef-decl name='rush_status' type-id='dc0bae11' id='4dfabcad'/>
    <typedef-decl name='rush_table' type-id='918f2e70' id='d35df05d'/>
    <typedef-decl name='rush_te_buffer' type-id='821461c2' id='6981ee6b'/>
    <typedef-decl name='rush_te_context' type-id='9ec8c2fb' id='889b0bac'/>
    <typedef-decl name='rush_te_expr' type-id='cc73293f' id='14615dbe'/>
    <typedef-decl name='rush_te_kernel' type-id='08e8453d' id='e33b79a8'/>
    <typedef-decl name='rush_te_loop' type-id='a5d6ce96' id='d33b62bb'/>
    <typedef-decl name='rush_te_loops' type-id='2593ccdf' id='4e7c80d8'/>
    <typedef-decl name='rush_te_nest' type-id='38580f72' id='ff974a3b'/>
    <typedef-decl name='rush_te_parameter' type-id='fada0a17' id='a427c2e0'/>
    <typedef-decl name='rush_te_reducer' type-id='392d32ec' id='ba88e3bf'/>
    <typedef-decl name='rush_tensor' type-id='b9d948f5' id='1e9a2152'/>
    <typedef-decl name='rush_value' type-id='d9a61d95' id='505c3078'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <union-decl name='__anonymous_union__' size-in-bits='128' is-anonymous='yes' visibility='default' id='ac5ab595'>
      <data-member access='public'>
        <var-decl name='tensor' type-id='64f053d5' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='boolean' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='integer' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='real' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='string' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='list' type-id='ab8c35e3' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='dtype' type-id='efa6b3e5' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='device' type-id='63f899d1' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='layout' type-id='8d062031' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='memory_format' type-id='3702ae4e' visibility='default'/>
      </data-member>
    </union-decl>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <pointer-type-def type-id='20f43441' size-in-bits='64' id='075513f9'/>
    <pointer-type-def type-id='9089c088' size-in-bits='64' id='2e154b9e'/>
    <pointer-type-def type-id='2e154b9e' size-in-bits='64' id='3f862c5c'/>
    <pointer-type-def type-id='b9c9a5c0' size-in-bits='64' id='32246342'/>
    <pointer-type-def type-id='3fa16ba1' size-in-bits='64' id='ba1dac3d'/>
    <pointer-type-def type-id='1b308c18' size-in-bits='64' id='e97c3a5a'/>
    <pointer-type-def type-id='a44d836f' size-in-bits='64' id='e4b3560b'/>
    <pointer-type-def type-id='04445c67' size-in-bits='64' id='15671953'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <pointer-type-def type-id='403dbc71' size-in-bits='64' id='e5f872ed'/>
    <pointer-type-def type-id='4aeda9b2' size-in-bits='64' id='a256deac'/>
    <pointer-type-def type-id='2a9cfc24' size-in-bits='64' id='10192e06'/>
    <pointer-type-def type-id='8853729c' size-in-bits='64' id='84a450ee'/>
    <pointer-type-def type-id='7c7227f2' size-in-bits='64' id='546d598c'/>
    <pointer-type-def type-id='b5dc6794' size-in-bits='64' id='7ba9aebe'/>
    <pointer-type-def type-id='b3f5d04d' size-in-bits='64' id='8eb60289'/>
    <pointer-type-def type-id='7e573afa' size-in-bits='64' id='e978d5a4'/>
    <pointer-type-def type-id='40eeae32' size-in-bits='64' id='c064a7dc'/>
    <pointer-type-def type-id='d21ab708' size-in-bits='64' id='9538333a'/>
    <pointer-type-def type-id='cc0749ce' size-in-bits='64' id='d3f8e468'/>
    <pointer-type-def type-id='5134dd0a' size-in-bits='64' id='aece7afc'/>
    <pointer-type-def type-id='ec78b727' size-in-bits='64' id='02537983'/>
    <pointer-type-def type-id='dc06e71b' size-in-bits='64' id='1c963277'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <pointer-type-def type-id='80f4b756' size-in-bits='64' id='7d3cd834'/>
    <qualified-type-def type-id='a0eb0f08' const='yes' id='c80c3491'/>
    <pointer-type-def type-id='c80c3491' size-in-bits='64' id='a6370261'/>
    <qualified-type-def type-id='3ff5601b' const='yes' id='922df12b'/>
    <pointer-type-def type-id='922df12b' size-in-bits='64' id='1f526493'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <pointer-type-def type-id='10b04bca' size-in-bits='64' id='365e924c'/>
    <qualified-type-def type-id='8c15b708' const='yes' id='94a016d8'/>
    <pointer-type-def type-id='94a016d8' size-in-bits='64' id='ea041ef6'/>
    <qualified-type-def type-id='63f899d1' const='yes' id='b54538e1'/>
    <pointer-type-def type-id='b54538e1' size-in-bits='64' id='26f86791'/>
    <qualified-type-def type-id='efa6b3e5' const='yes' id='679b8c55'/>
    <pointer-type-def type-id='679b8c55' size-in-bits='64' id='98de2bed'/>
    <qualified-type-def type-id='2008c1e9' const='yes' id='5d3f3239'/>
    <pointer-type-def type-id='5d3f3239' size-in-bits='64' id='dd7bd3e9'/>
    <qualified-type-def type-id='40ed380c' const='yes' id='be1e151c'/>
    <pointer-type-def type-id='be1e151c' size-in-bits='64' id='7f5b6402'/>
    <qualified-type-def type-id='6e425312' const='yes' id='969a4f42'/>
    <pointer-type-def type-id='969a4f42' size-in-bits='64' id='7ceb00b8'/>
    <qualified-type-def type-id='75ec2514' const='yes' id='31fcecc4'/>
    <pointer-type-def type-id='31fcecc4' size-in-bits='64' id='9f28faaa'/>
    <qualified-type-def type-id='3702ae4e' const='yes' id='ca7f273e'/>
    <pointer-type-def type-id='ca7f273e' size-in-bits='64' id='da2a847c'/>
    <qualified-type-def type-id='6737faf8' const='yes' id='c1d93dc8'/>
    <pointer-type-def type-id='c1d93dc8' size-in-bits='64' id='0afc6ac6'/>
    <qualified-type-def type-id='6f9d7184' const='yes' id='984deb54'/>
    <pointer-type-def type-id='984deb54' size-in-bits='64' id='40a9b75a'/>
    <pointer-type-def type-id='8be7ee58' size-in-bits='64' id='f6132c72'/>
    <pointer-type-def type-id='ba966e0b' size-in-bits='64' id='91db155f'/>
    <pointer-type-def type-id='40a9b75a' size-in-bits='64' id='3b2bc550'/>
    <qualified-type-def type-id='926a7c04' const='yes' id='b9688174'/>
    <pointer-type-def type-id='b9688174' size-in-bits='64' id='3d83a6fa'/>
    <qualified-type-def type-id='0ffb0d4a' const='yes' id='19b9ac1a'/>
    <pointer-type-def type-id='19b9ac1a' size-in-bits='64' id='af4a0f90'/>
    <qualified-type-def type-id='6b5d898e' const='yes' id='cff1ccbe'/>
    <pointer-type-def type-id='cff1ccbe' size-in-bits='64' id='eda50cfc'/>
    <qualified-type-def type-id='741fb7a4' const='yes' id='1cbf2814'/>
    <pointer-type-def type-id='1cbf2814' size-in-bits='64' id='7eec599a'/>
    <qualified-type-def type-id='04c97945' const='yes' id='b9b9c3d5'/>
    <pointer-type-def type-id='b9b9c3d5' size-in-bits='64' id='5e6f8a6d'/>
    <pointer-type-def type-id='62c08868' size-in-bits='64' id='fc970cf2'/>
    <qualified-type-def type-id='6c5e0b81' const='yes' id='80d225b1'/>
    <pointer-type-def type-id='80d225b1' size-in-bits='64' id='65d13301'/>
    <qualified-type-def type-id='6112d578' const='yes' id='2a83b408'/>
    <pointer-type-def type-id='2a83b408' size-in-bits='64' id='0f549186'/>
    <pointer-type-def type-id='e4bb3e93' size-in-bits='64' id='2472f9e7'/>
    <qualified-type-def type-id='d35df05d' const='yes' id='889c59cd'/>
    <pointer-type-def type-id='889c59cd' size-in-bits='64' id='f52186a5'/>
    <qualified-type-def type-id='6981ee6b' const='yes' id='318706bb'/>
    <pointer-type-def type-id='318706bb' size-in-bits='64' id='888f5643'/>
    <pointer-type-def type-id='7e45d0c2' size-in-bits='64' id='0b6c9474'/>
    <pointer-type-def type-id='f87072b6' size-in-bits='64' id='475a5200'/>
    <pointer-type-def type-id='e2865d2b' size-in-bits='64' id='4c97b397'/>
    <qualified-type-def type-id='888f5643' const='yes' id='358a20d8'/>
    <pointer-type-def type-id='358a20d8' size-in-bits='64' id='3a71dcf6'/>
    <pointer-type-def type-id='888f5643' size-in-bits='64' id='62a5074b'/>
    <qualified-type-def type-id='14615dbe' const='yes' id='27b705ee'/>
    <pointer-type-def type-id='27b705ee' size-in-bits='64' id='491e138c'/>
    <pointer-type-def type-id='0e444426' size-in-bits='64' id='0581d2b8'/>
    <pointer-type-def type-id='f043efb2' size-in-bits='64' id='596eb31c'/>
    <pointer-type-def type-id='810d17ba' size-in-bits='64' id='7db7614c'/>
    <pointer-type-def type-id='f9f91ffd' size-in-bits='64' id='196bd9b1'/>
    <pointer-type-def type-id='a2e3a480' size-in-bits='64' id='05d5c5fa'/>
    <pointer-type-def type-id='2a9b0e11' size-in-bits='64' id='6c4d244d'/>
    <qualified-type-def type-id='491e138c' const='yes' id='cbd52637'/>
    <pointer-type-def type-id='cbd52637' size-in-bits='64' id='fd8affa7'/>
    <pointer-type-def type-id='d2baf2f0' size-in-bits='64' id='51a3da12'/>
    <qualified-type-def type-id='e33b79a8' const='yes' id='e9988518'/>
    <pointer-type-def type-id='e9988518' size-in-bits='64' id='ed19adb6'/>
    <qualified-type-def type-id='d33b62bb' const='yes' id='48cbf0ab'/>
    <pointer-type-def type-id='48cbf0ab' size-in-bits='64' id='1a0b9b13'/>
    <qualified-type-def type-id='a427c2e0' const='yes' id='1a82d950'/>
    <pointer-type-def type-id='1a82d950' size-in-bits='64' id='35fc5b0e'/>
    <qualified-type-def type-id='ba88e3bf' const='yes' id='e88f7fcf'/>
    <pointer-type-def type-id='e88f7fcf' size-in-bits='64' id='fee6557f'/>
    <pointer-type-def type-id='5839391d' size-in-bits='64' id='da196809'/>
    <pointer-type-def type-id='734c64b8' size-in-bits='64' id='cfc43752'/>
    <qualified-type-def type-id='1e9a2152' const='yes' id='352dd9a2'/>
    <pointer-type-def type-id='352dd9a2' size-in-bits='64' id='3f2d7118'/>
    <qualified-type-def type-id='3f2d7118' const='yes' id='560ef92b'/>
    <pointer-type-def type-id='560ef92b' size-in-bits='64' id='7a91fc93'/>
    <qualified-type-def type-id='d9a61d95' const='yes' id='4035b8c8'/>
    <qualified-type-def type-id='505c3078' const='yes' id='4035b8c9'/>
    <pointer-type-def type-id='4035b8c8' size-in-bits='64' id='f6920bc6'/>
    <pointer-type-def type-id='4035b8c9' size-in-bits='64' id='f6920bc7'/>
    <pointer-type-def type-id='21244b64' size-in-bits='64' id='8ba07576'/>
    <pointer-type-def type-id='276427e1' size-in-bits='64' id='1db260e5'/>
    <pointer-type-def type-id='0e34c562' size-in-bits='64' id='81bf4fe4'/>
    <pointer-type-def type-id='5f28cfae' size-in-bits='64' id='2876b888'/>
    <pointer-type-def type-id='a70581aa' size-in-bits='64' id='bcfe8e1c'/>
    <pointer-type-def type-id='3ff5601b' size-in-bits='64' id='4aafb922'/>
    <pointer-type-def type-id='9da381c4' size-in-bits='64' id='cb785ebf'/>
    <pointer-type-def type-id='8c15b708' size-in-bits='64' id='f2f7fa03'/>
    <pointer-type-def type-id='909fbd16' size-in-bits='64' id='31bf0c4d'/>
    <pointer-type-def type-id='752c40b5' size-in-bits='64' id='faeb6536'/>
    <pointer-type-def type-id='fe8329bb' size-in-bits='64' id='a8367fd8'/>
    <pointer-type-def type-id='63f899d1' size-in-bits='64' id='43ec52ec'/>
    <pointer-type-def type-id='acd77aea' size-in-bits='64' id='311df083'/>
    <pointer-type-def type-id='efa6b3e5' size-in-bits='64' id='fbe67de6'/>
    <pointer-type-def type-id='2008c1e9' size-in-bits='64' id='c61631d4'/>
    <pointer-type-def type-id='c61631d4' size-in-bits='64' id='d2f0b2da'/>
    <pointer-type-def type-id='40ed380c' size-in-bits='64' id='1d18cf5f'/>
    <pointer-type-def type-id='73718db1' size-in-bits='64' id='e7c5e634'/>
    <pointer-type-def type-id='8d062031' size-in-bits='64' id='43efbba0'/>
    <pointer-type-def type-id='ab8c35e3' size-in-bits='64' id='d8685fd2'/>
    <pointer-type-def type-id='6e425312' size-in-bits='64' id='24f92f8d'/>
    <pointer-type-def type-id='75ec2514' size-in-bits='64' id='4c3b3cb7'/>
    <pointer-type-def type-id='3702ae4e' size-in-bits='64' id='4c5a61f3'/>
    <pointer-type-def type-id='6737faf8' size-in-bits='64' id='713fb921'/>
    <pointer-type-def type-id='a934d698' size-in-bits='64' id='b90338c2'/>
    <pointer-type-def type-id='713fb921' size-in-bits='64' id='52504c51'/>
    <pointer-type-def type-id='926a7c04' size-in-bits='64' id='e4095745'/>
    <pointer-type-def type-id='825d3ee4' size-in-bits='64' id='b270e2d9'/>
    <pointer-type-def type-id='0027b86c' size-in-bits='64' id='f895f2b1'/>
    <pointer-type-def type-id='e2a9c9b9' size-in-bits='64' id='ab25bca0'/>
    <pointer-type-def type-id='0ffb0d4a' size-in-bits='64' id='b6e208eb'/>
    <pointer-type-def type-id='b2fbd145' size-in-bits='64' id='69cfe164'/>
    <pointer-type-def type-id='160c94c7' size-in-bits='64' id='95518444'/>
    <pointer-type-def type-id='6b5d898e' size-in-bits='64' id='29ad1591'/>
    <pointer-type-def type-id='29ad1591' size-in-bits='64' id='56793561'/>
    <pointer-type-def type-id='0e455299' size-in-bits='64' id='bd7a4d90'/>
    <pointer-type-def type-id='741fb7a4' size-in-bits='64' id='138f5f39'/>
    <pointer-type-def type-id='138f5f39' size-in-bits='64' id='ddb2aae9'/>
    <pointer-type-def type-id='04c97945' size-in-bits='64' id='48dd7d32'/>
    <pointer-type-def type-id='6c5e0b81' size-in-bits='64' id='9b232c22'/>
    <pointer-type-def type-id='9b232c22' size-in-bits='64' id='405e5098'/>
    <pointer-type-def type-id='6112d578' size-in-bits='64' id='73da5b09'/>
    <pointer-type-def type-id='ab5a49fc' size-in-bits='64' id='03407f69'/>
    <pointer-type-def type-id='03407f69' size-in-bits='64' id='61885679'/>
    <pointer-type-def type-id='4dfabcad' size-in-bits='64' id='358dea0c'/>
    <pointer-type-def type-id='d35df05d' size-in-bits='64' id='c1402756'/>
    <pointer-type-def type-id='889b0bac' size-in-bits='64' id='1b29f0cb'/>
    <pointer-type-def type-id='1b29f0cb' size-in-bits='64' id='a4063233'/>
    <pointer-type-def type-id='e33b79a8' size-in-bits='64' id='dbd2192d'/>
    <pointer-type-def type-id='dbd2192d' size-in-bits='64' id='12bd6605'/>
    <pointer-type-def type-id='d33b62bb' size-in-bits='64' id='4dd3172c'/>
    <qualified-type-def type-id='4dd3172c' const='yes' id='a49301d7'/>
    <pointer-type-def type-id='a49301d7' size-in-bits='64' id='106c2147'/>
    <pointer-type-def type-id='4dd3172c' size-in-bits='64' id='894d3e72'/>
    <pointer-type-def type-id='4e7c80d8' size-in-bits='64' id='0c2a4497'/>
    <pointer-type-def type-id='ff974a3b' size-in-bits='64' id='7cbb3c00'/>
    <pointer-type-def type-id='7cbb3c00' size-in-bits='64' id='84bfb61e'/>
    <pointer-type-def type-id='a427c2e0' size-in-bits='64' id='2351528f'/>
    <pointer-type-def type-id='1e9a2152' size-in-bits='64' id='64f053d5'/>
    <qualified-type-def type-id='64f053d5' const='yes' id='b32a2c4a'/>
    <pointer-type-def type-id='b32a2c4a' size-in-bits='64' id='6b63db20'/>
    <pointer-type-def type-id='64f053d5' size-in-bits='64' id='e5543a6d'/>
    <pointer-type-def type-id='505c3078' size-in-bits='64' id='d55b4135'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='5f28cfaf' size-in-bits='64' id='2876b889'/>
    <pointer-type-def type-id='03b04416' size-in-bits='64' id='b07cdf40'/>
    <pointer-type-def type-id='6a95af0d' size-in-bits='64' id='68795a99'/>
    <pointer-type-def type-id='89f39cae' size-in-bits='64' id='4a69afe0'/>
    <pointer-type-def type-id='cdf2d31e' size-in-bits='64' id='924f1120'/>
    <pointer-type-def type-id='cd7941ff' size-in-bits='64' id='a609e78b'/>
    <pointer-type-def type-id='0e76f563' size-in-bits='64' id='9713962f'/>
    <pointer-type-def type-id='2a57346f' size-in-bits='64' id='cbca3753'/>
    <pointer-type-def type-id='e20574f7' size-in-bits='64' id='5a46f33b'/>
    <pointer-type-def type-id='6ef3facf' size-in-bits='64' id='78ce852b'/>
    <pointer-type-def type-id='9cfcf8d7' size-in-bits='64' id='229f9aab'/>
    <pointer-type-def type-id='1141f03e' size-in-bits='64' id='12c717d0'/>
    <pointer-type-def type-id='2412d1b4' size-in-bits='64' id='89a4749e'/>
    <pointer-type-def type-id='feac9042' size-in-bits='64' id='613647c4'/>
    <pointer-type-def type-id='ccd06275' size-in-bits='64' id='6d446989'/>
    <pointer-type-def type-id='5c9a82df' size-in-bits='64' id='66e0c663'/>
    <pointer-type-def type-id='8924e87b' size-in-bits='64' id='36d963f7'/>
    <pointer-type-def type-id='16c1d1eb' size-in-bits='64' id='27b3be6f'/>
    <pointer-type-def type-id='ed55be63' size-in-bits='64' id='f29c04ef'/>
    <pointer-type-def type-id='fd7ad0c3' size-in-bits='64' id='6768a517'/>
    <pointer-type-def type-id='fe88c40d' size-in-bits='64' id='6c24c299'/>
    <pointer-type-def type-id='754571c7' size-in-bits='64' id='2a4f2703'/>
    <pointer-type-def type-id='82a80972' size-in-bits='64' id='8a73d9f4'/>
    <pointer-type-def type-id='a2f747f8' size-in-bits='64' id='dffcd68a'/>
    <pointer-type-def type-id='f70f9d64' size-in-bits='64' id='c4360b26'/>
    <pointer-type-def type-id='2638324d' size-in-bits='64' id='615eb6a1'/>
    <pointer-type-def type-id='ddbd6531' size-in-bits='64' id='26152265'/>
    <pointer-type-def type-id='c00e0450' size-in-bits='64' id='9e8d362a'/>
    <pointer-type-def type-id='2857498f' size-in-bits='64' id='cafbafab'/>
    <pointer-type-def type-id='eea9be50' size-in-bits='64' id='0febc912'/>
    <pointer-type-def type-id='81d613d0' size-in-bits='64' id='cef333fa'/>
    <pointer-type-def type-id='bbf0c895' size-in-bits='64' id='46856939'/>
    <pointer-type-def type-id='dcd31ede' size-in-bits='64' id='a3e6fe98'/>
    <pointer-type-def type-id='d84b65e4' size-in-bits='64' id='919d71c6'/>
    <pointer-type-def type-id='b45dcfeb' size-in-bits='64' id='f4d9a3af'/>
    <pointer-type-def type-id='046a74f3' size-in-bits='64' id='3118e617'/>
    <pointer-type-def type-id='9d48a6c4' size-in-bits='64' id='55d88296'/>
    <pointer-type-def type-id='2ebff0d2' size-in-bits='64' id='c226036c'/>
    <pointer-type-def type-id='33be5050' size-in-bits='64' id='0c4c1a4a'/>
    <pointer-type-def type-id='4da00160' size-in-bits='64' id='2af129c2'/>
    <pointer-type-def type-id='9c11af26' size-in-bits='64' id='890b68c8'/>
    <pointer-type-def type-id='d6d47bce' size-in-bits='64' id='b288e978'/>
    <pointer-type-def type-id='932e2048' size-in-bits='64' id='e6e40fa2'/>
    <pointer-type-def type-id='92a47df8' size-in-bits='64' id='efd92f5a'/>
    <pointer-type-def type-id='c980fefc' size-in-bits='64' id='58448a4e'/>
    <pointer-type-def type-id='8b18ae94' size-in-bits='64' id='166a9a3e'/>
    <pointer-type-def type-id='95503d4d' size-in-bits='64' id='697bebc1'/>
    <pointer-type-def type-id='c7f9aa10' size-in-bits='64' id='de7eb36a'/>
    <pointer-type-def type-id='670e4aa0' size-in-bits='64' id='ef5a9de2'/>
    <pointer-type-def type-id='f315f760' size-in-bits='64' id='98962b1a'/>
    <pointer-type-def type-id='949bff90' size-in-bits='64' id='12eaa232'/>
    <pointer-type-def type-id='a5bb30b0' size-in-bits='64' id='c237434a'/>
    <pointer-type-def type-id='deb4d3c0' size-in-bits='64' id='8c22b4c2'/>
    <pointer-type-def type-id='0a20727d' size-in-bits='64' id='ef484d39'/>
    <pointer-type-def type-id='250d0c17' size-in-bits='64' id='7b42c5a3'/>
    <pointer-type-def type-id='ad0a653b' size-in-bits='64' id='704c3f57'/>
    <pointer-type-def type-id='e15ffda5' size-in-bits='64' id='89ce5ad9'/>
    <pointer-type-def type-id='fa6c1559' size-in-bits='64' id='daed43bd'/>
    <pointer-type-def type-id='081e07ab' size-in-bits='64' id='f3a3258f'/>
    <pointer-type-def type-id='37dffee5' size-in-bits='64' id='2131ebe1'/>
    <pointer-type-def type-id='28b04300' size-in-bits='64' id='efc8b77a'/>
    <pointer-type-def type-id='5680a7b0' size-in-bits='64' id='f77e0212'/>
    <pointer-type-def type-id='45e3d234' size-in-bits='64' id='9279a7ee'/>
    <pointer-type-def type-id='9bfa184c' size-in-bits='64' id='4909f2c6'/>
    <pointer-type-def type-id='378b1fc4' size-in-bits='64' id='241ada06'/>
    <pointer-type-def type-id='7d0a303c' size-in-bits='64' id='61194cd6'/>
    <pointer-type-def type-id='3c0d1cea' size-in-bits='64' id='41a60f84'/>
    <pointer-type-def type-id='73a2475a' size-in-bits='64' id='18e7578c'/>
    <pointer-type-def type-id='0baca2e1' size-in-bits='64' id='5765f8ed'/>
    <pointer-type-def type-id='a8bcbb93' size-in-bits='64' id='15a8601f'/>
    <pointer-type-def type-id='8b246947' size-in-bits='64' id='8032f423'/>
    <pointer-type-def type-id='90545c89' size-in-bits='64' id='4d861d7d'/>
    <pointer-type-def type-id='f51fb27b' size-in-bits='64' id='c82bff07'/>
    <pointer-type-def type-id='1e56f9f3' size-in-bits='64' id='7bcf1ec7'/>
    <pointer-type-def type-id='f059d577' size-in-bits='64' id='7b67522b'/>
    <pointer-type-def type-id='136dac19' size-in-bits='64' id='3994a525'/>
    <pointer-type-def type-id='5d91670c' size-in-bits='64' id='2ee6fe9e'/>
    <pointer-type-def type-id='866dd990' size-in-bits='64' id='bcf46372'/>
    <pointer-type-def type-id='b7f51120' size-in-bits='64' id='7b8cbb0a'/>
    <pointer-type-def type-id='878cd431' size-in-bits='64' id='56184475'/>
    <pointer-type-def type-id='faaa5c83' size-in-bits='64' id='2143ac87'/>
    <pointer-type-def type-id='85025fd4' size-in-bits='64' id='f38fb60e'/>
    <pointer-type-def type-id='bfc46e2c' size-in-bits='64' id='4dc0797e'/>
    <pointer-type-def type-id='cd16beb8' size-in-bits='64' id='13043f32'/>
    <pointer-type-def type-id='b967b053' size-in-bits='64' id='8fa3a40f'/>
    <pointer-type-def type-id='403ce8dd' size-in-bits='64' id='a94f8451'/>
    <pointer-type-def type-id='ab813c0b' size-in-bits='64' id='3106347f'/>
    <pointer-type-def type-id='01701b14' size-in-bits='64' id='0e76befe'/>
    <pointer-type-def type-id='e08233ec' size-in-bits='64' id='58128a4e'/>
    <pointer-type-def type-id='348ed9cf' size-in-bits='64' id='4e6b1253'/>
    <pointer-type-def type-id='9ae33711' size-in-bits='64' id='607bd88d'/>
    <pointer-type-def type-id='cd16beb9' size-in-bits='64' id='13043f33'/>
    <pointer-type-def type-id='517a3bad' size-in-bits='64' id='1c94e4d1'/>
    <pointer-type-def type-id='5cb20ee1' size-in-bits='64' id='870c5e6d'/>
    <pointer-type-def type-id='fb334a1b' size-in-bits='64' id='619973ef'/>
    <pointer-type-def type-id='2a927f2c' size-in-bits='64' id='91263146'/>
    <pointer-type-def type-id='e0e43c08' size-in-bits='64' id='de0a64fa'/>
    <pointer-type-def type-id='7a3f8201' size-in-bits='64' id='fd13d2fd'/>
    <pointer-type-def type-id='f1accb4c' size-in-bits='64' id='073cff5e'/>
    <pointer-type-def type-id='b12e73d8' size-in-bits='64' id='10215752'/>
    <pointer-type-def type-id='5d2809a8' size-in-bits='64' id='8b51096a'/>
    <pointer-type-def type-id='b45a45bb' size-in-bits='64' id='66472977'/>
    <pointer-type-def type-id='e41e6725' size-in-bits='64' id='a3cc8679'/>
    <pointer-type-def type-id='d8fcdb13' size-in-bits='64' id='226f0a4f'/>
    <pointer-type-def type-id='b80f351d' size-in-bits='64' id='ff817b11'/>
    <pointer-type-def type-id='063c869d' size-in-bits='64' id='3ce9cd31'/>
    <pointer-type-def type-id='a75c13c2' size-in-bits='64' id='e897ea44'/>
    <pointer-type-def type-id='1b0c02bd' size-in-bits='64' id='fd862f99'/>
    <pointer-type-def type-id='d78cc61d' size-in-bits='64' id='82b5a3a1'/>
    <pointer-type-def type-id='a6178694' size-in-bits='64' id='c6d6fbd6'/>
    <pointer-type-def type-id='4dcd5fdc' size-in-bits='64' id='b0091e2e'/>
    <pointer-type-def type-id='cbc7372b' size-in-bits='64' id='856f7e3f'/>
    <pointer-type-def type-id='a0f96b6e' size-in-bits='64' id='50790a80'/>
    <pointer-type-def type-id='c7a1c7f6' size-in-bits='64' id='0c6db210'/>
    <pointer-type-def type-id='595c7bb4' size-in-bits='64' id='f1bbeb1e'/>
    <pointer-type-def type-id='14599b43' size-in-bits='64' id='e1180f77'/>
    <pointer-type-def type-id='7922d2f4' size-in-bits='64' id='cac9089e'/>
    <pointer-type-def type-id='e8072c0b' size-in-bits='64' id='8317cfdf'/>
    <pointer-type-def type-id='3096e305' size-in-bits='64' id='8c4a5d99'/>
    <pointer-type-def type-id='ab66117e' size-in-bits='64' id='37819c48'/>
    <pointer-type-def type-id='e147bb14' size-in-bits='64' id='a95c315e'/>
    <pointer-type-def type-id='9ac4722d' size-in-bits='64' id='33364029'/>
    <pointer-type-def type-id='a760e471' size-in-bits='64' id='63413865'/>
    <pointer-type-def type-id='b11489df' size-in-bits='64' id='0b7d55a3'/>
    <pointer-type-def type-id='9d3342a6' size-in-bits='64' id='d4810b90'/>
    <pointer-type-def type-id='0594f0bf' size-in-bits='64' id='eb82e49b'/>
    <pointer-type-def type-id='6967a318' size-in-bits='64' id='b4b5401a'/>
    <pointer-type-def type-id='1911bf5b' size-in-bits='64' id='0d27447f'/>
    <pointer-type-def type-id='e8590f16' size-in-bits='64' id='cc369f18'/>
    <pointer-type-def type-id='f890adb7' size-in-bits='64' id='b707d263'/>
    <pointer-type-def type-id='222c02d6' size-in-bits='64' id='2cefec88'/>
    <pointer-type-def type-id='a24639de' size-in-bits='64' id='734450b8'/>
    <pointer-type-def type-id='a3dbadfc' size-in-bits='64' id='87d1f6f6'/>
    <pointer-type-def type-id='d363e0c3' size-in-bits='64' id='0e7b1dcf'/>
    <pointer-type-def type-id='1f441389' size-in-bits='64' id='de9f50b5'/>
    <pointer-type-def type-id='d650ec17' size-in-bits='64' id='a003bebb'/>
    <pointer-type-def type-id='34663630' size-in-bits='64' id='5212642a'/>
    <pointer-type-def type-id='cb65c0ef' size-in-bits='64' id='5ab61133'/>
    <pointer-type-def type-id='43f814a8' size-in-bits='64' id='5bb2646a'/>
    <pointer-type-def type-id='d23ce58d' size-in-bits='64' id='4049db41'/>
    <pointer-type-def type-id='a10dfed4' size-in-bits='64' id='c575d2de'/>
    <pointer-type-def type-id='ed13a096' size-in-bits='64' id='7faf6b08'/>
    <pointer-type-def type-id='b81961b0' size-in-bits='64' id='8e04f702'/>
    <pointer-type-def type-id='72031ba2' size-in-bits='64' id='da55b624'/>
    <pointer-type-def type-id='a5040dc7' size-in-bits='64' id='5fcc6e7b'/>
    <pointer-type-def type-id='88dab93c' size-in-bits='64' id='717e1b1e'/>
    <pointer-type-def type-id='bbf286b8' size-in-bits='64' id='17395ada'/>
    <pointer-type-def type-id='21006203' size-in-bits='64' id='0025c037'/>
    <pointer-type-def type-id='c661a5bb' size-in-bits='64' id='8b0bfcd7'/>
    <pointer-type-def type-id='b1fd304b' size-in-bits='64' id='66d7d9cf'/>
    <pointer-type-def type-id='93e1d8b9' size-in-bits='64' id='e330f9cd'/>
    <pointer-type-def type-id='79f9c324' size-in-bits='64' id='9af31d0e'/>
    <pointer-type-def type-id='f45325df' size-in-bits='64' id='619cc303'/>
    <pointer-type-def type-id='b344141a' size-in-bits='64' id='e4439c9c'/>
    <pointer-type-def type-id='9f0eb6d2' size-in-bits='64' id='eddee094'/>
    <pointer-type-def type-id='fc252597' size-in-bits='64' id='21919a83'/>
    <pointer-type-def type-id='c4f5da87' size-in-bits='64' id='d103322b'/>
    <pointer-type-def type-id='8bc6c309' size-in-bits='64' id='47f04415'/>
    <pointer-type-def type-id='902031f2' size-in-bits='64' id='28ba58bc'/>
    <pointer-type-def type-id='8e2b54e6' size-in-bits='64' id='8b0d7078'/>
    <pointer-type-def type-id='0218bf02' size-in-bits='64' id='cd660fd4'/>
    <pointer-type-def type-id='0c3f7f43' size-in-bits='64' id='603d7327'/>
    <pointer-type-def type-id='e97c7a5a' size-in-bits='64' id='ead9cf54'/>
    <pointer-type-def type-id='28c5e740' size-in-bits='64' id='d1bdeab2'/>
    <pointer-type-def type-id='aaa9be3a' size-in-bits='64' id='d01d7d54'/>
    <pointer-type-def type-id='0689d8de' size-in-bits='64' id='39b29850'/>
    <pointer-type-def type-id='d13953ee' size-in-bits='64' id='55509fd8'/>
    <pointer-type-def type-id='e69c1394' size-in-bits='64' id='4a84e7de'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='32d68e9d' size-in-bits='64' id='a0a30b79'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <class-decl name='CUstream_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='20f43441'/>
    <class-decl name='DLManagedTensorVersioned' is-struct='yes' visibility='default' is-declaration-only='yes' id='9089c088'/>
    <class-decl name='rush_embeddings' is-struct='yes' visibility='default' is-declaration-only='yes' id='8883197e'/>
    <class-decl name='rush_model' is-struct='yes' visibility='default' is-declaration-only='yes' id='1ed08d69'/>
    <class-decl name='rush_op' is-struct='yes' visibility='default' is-declaration-only='yes' id='464b727b'/>
    <class-decl name='rush_op_results' is-struct='yes' visibility='default' is-declaration-only='yes' id='57df01d2'/>
    <class-decl name='rush_router' is-struct='yes' visibility='default' is-declaration-only='yes' id='ad1b0929'/>
    <class-decl name='rush_safetensors' is-struct='yes' visibility='default' is-declaration-only='yes' id='ba0904f1'/>
    <class-decl name='rush_split' is-struct='yes' visibility='default' is-declaration-only='yes' id='88a65de4'/>
    <class-decl name='rush_state' is-struct='yes' visibility='default' is-declaration-only='yes' id='2175fb01'/>
    <class-decl name='rush_te_buffer' is-struct='yes' visibility='default' is-declaration-only='yes' id='821461c2'/>
    <class-decl name='rush_te_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='9ec8c2fb'/>
    <class-decl name='rush_te_expr' is-struct='yes' visibility='default' is-declaration-only='yes' id='cc73293f'/>
    <class-decl name='rush_te_kernel' is-struct='yes' visibility='default' is-declaration-only='yes' id='08e8453d'/>
    <class-decl name='rush_te_nest' is-struct='yes' visibility='default' is-declaration-only='yes' id='38580f72'/>
    <class-decl name='rush_te_reducer' is-struct='yes' visibility='default' is-declaration-only='yes' id='392d32ec'/>
    <class-decl name='rush_te_stmt' is-struct='yes' visibility='default' is-declaration-only='yes' id='a5d6ce96'/>
    <class-decl name='rush_tensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='b9d948f5'/>
    <type-decl name='variadic parameter type' id='2c1145c5'/>
    <type-decl name='void' id='48b5725f'/>
    <var-decl name='abi_rush_aten_abs' type-id='a94f8451' mangled-name='abi_rush_aten_abs' visibility='default' elf-symbol-id='abi_rush_aten_abs'/>
    <var-decl name='abi_rush_aten_abs_in_place' type-id='87d1f6f6' mangled-name='abi_rush_aten_abs_in_place' visibility='default' elf-symbol-id='abi_rush_aten_abs_in_place'/>
    <var-decl name='abi_rush_aten_abs_out' type-id='8fa3a40f' mangled-name='abi_rush_aten_abs_out' visibility='default' elf-symbol-id='abi_rush_aten_abs_out'/>
    <var-decl name='abi_rush_aten_adaptive_max_pool1d' type-id='9279a7ee' mangled-name='abi_rush_aten_adaptive_max_pool1d' visibility='default' elf-symbol-id='abi_rush_aten_adaptive_max_pool1d'/>
    <var-decl name='abi_rush_aten_adaptive_max_pool2d' type-id='9279a7ee' mangled-name='abi_rush_aten_adaptive_max_pool2d' visibility='default' elf-symbol-id='abi_rush_aten_adaptive_max_pool2d'/>
    <var-decl name='abi_rush_aten_adaptive_max_pool2d_backward' type-id='3994a525' mangled-name='abi_rush_aten_adaptive_max_pool2d_backward' visibility='default' elf-symbol-id='abi_rush_aten_adaptive_max_pool2d_backward'/>
    <var-decl name='abi_rush_aten_adaptive_max_pool2d_backward_out' type-id='7b67522b' mangled-name='abi_rush_aten_adaptive_max_pool2d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_adaptive_max_pool2d_backward_out'/>
    <var-decl name='abi_rush_aten_adaptive_max_pool2d_out' type-id='4909f2c6' mangled-name='abi_rush_aten_adaptive_max_pool2d_out' visibility='default' elf-symbol-id='abi_rush_aten_adaptive_max_pool2d_out'/>
    <var-decl name='abi_rush_aten_adaptive_max_pool3d' type-id='9279a7ee' mangled-name='abi_rush_aten_adaptive_max_pool3d' visibility='default' elf-symbol-id='abi_rush_aten_adaptive_max_pool3d'/>
    <var-decl name='abi_rush_aten_adaptive_max_pool3d_backward' type-id='3994a525' mangled-name='abi_rush_aten_adaptive_max_pool3d_backward' visibility='default' elf-symbol-id='abi_rush_aten_adaptive_max_pool3d_backward'/>
    <var-decl name='abi_rush_aten_adaptive_max_pool3d_backward_out' type-id='7b67522b' mangled-name='abi_rush_aten_adaptive_max_pool3d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_adaptive_max_pool3d_backward_out'/>
    <var-decl name='abi_rush_aten_adaptive_max_pool3d_out' type-id='4909f2c6' mangled-name='abi_rush_aten_adaptive_max_pool3d_out' visibility='default' elf-symbol-id='abi_rush_aten_adaptive_max_pool3d_out'/>
    <var-decl name='abi_rush_aten_add' type-id='4dc0797e' mangled-name='abi_rush_aten_add' visibility='default' elf-symbol-id='abi_rush_aten_add'/>
    <var-decl name='abi_rush_aten_add_in_place' type-id='5ab61133' mangled-name='abi_rush_aten_add_in_place' visibility='default' elf-symbol-id='abi_rush_aten_add_in_place'/>
    <var-decl name='abi_rush_aten_add_out' type-id='f38fb60e' mangled-name='abi_rush_aten_add_out' visibility='default' elf-symbol-id='abi_rush_aten_add_out'/>
    <var-decl name='abi_rush_aten_add_scalar' type-id='ff817b11' mangled-name='abi_rush_aten_add_scalar' visibility='default' elf-symbol-id='abi_rush_aten_add_scalar'/>
    <var-decl name='abi_rush_aten_add_scalar_in_place' type-id='c575d2de' mangled-name='abi_rush_aten_add_scalar_in_place' visibility='default' elf-symbol-id='abi_rush_aten_add_scalar_in_place'/>
    <var-decl name='abi_rush_aten_add_scalar_out' type-id='226f0a4f' mangled-name='abi_rush_aten_add_scalar_out' visibility='default' elf-symbol-id='abi_rush_aten_add_scalar_out'/>
    <var-decl name='abi_rush_aten_amax' type-id='166a9a3e' mangled-name='abi_rush_aten_amax' visibility='default' elf-symbol-id='abi_rush_aten_amax'/>
    <var-decl name='abi_rush_aten_amax_out' type-id='58448a4e' mangled-name='abi_rush_aten_amax_out' visibility='default' elf-symbol-id='abi_rush_aten_amax_out'/>
    <var-decl name='abi_rush_aten_amin' type-id='166a9a3e' mangled-name='abi_rush_aten_amin' visibility='default' elf-symbol-id='abi_rush_aten_amin'/>
    <var-decl name='abi_rush_aten_amin_out' type-id='58448a4e' mangled-name='abi_rush_aten_amin_out' visibility='default' elf-symbol-id='abi_rush_aten_amin_out'/>
    <var-decl name='abi_rush_aten_arange' type-id='717e1b1e' mangled-name='abi_rush_aten_arange' visibility='default' elf-symbol-id='abi_rush_aten_arange'/>
    <var-decl name='abi_rush_aten_arange_out' type-id='17395ada' mangled-name='abi_rush_aten_arange_out' visibility='default' elf-symbol-id='abi_rush_aten_arange_out'/>
    <var-decl name='abi_rush_aten_argmax' type-id='b288e978' mangled-name='abi_rush_aten_argmax' visibility='default' elf-symbol-id='abi_rush_aten_argmax'/>
    <var-decl name='abi_rush_aten_argmax_out' type-id='890b68c8' mangled-name='abi_rush_aten_argmax_out' visibility='default' elf-symbol-id='abi_rush_aten_argmax_out'/>
    <var-decl name='abi_rush_aten_cat' type-id='734450b8' mangled-name='abi_rush_aten_cat' visibility='default' elf-symbol-id='abi_rush_aten_cat'/>
    <var-decl name='abi_rush_aten_cat_out' type-id='2cefec88' mangled-name='abi_rush_aten_cat_out' visibility='default' elf-symbol-id='abi_rush_aten_cat_out'/>
    <var-decl name='abi_rush_aten_clamp' type-id='ff817b11' mangled-name='abi_rush_aten_clamp' visibility='default' elf-symbol-id='abi_rush_aten_clamp'/>
    <var-decl name='abi_rush_aten_clamp_in_place' type-id='c575d2de' mangled-name='abi_rush_aten_clamp_in_place' visibility='default' elf-symbol-id='abi_rush_aten_clamp_in_place'/>
    <var-decl name='abi_rush_aten_clamp_out' type-id='226f0a4f' mangled-name='abi_rush_aten_clamp_out' visibility='default' elf-symbol-id='abi_rush_aten_clamp_out'/>
    <var-decl name='abi_rush_aten_clone' type-id='18e7578c' mangled-name='abi_rush_aten_clone' visibility='default' elf-symbol-id='abi_rush_aten_clone'/>
    <var-decl name='abi_rush_aten_clone_out' type-id='41a60f84' mangled-name='abi_rush_aten_clone_out' visibility='default' elf-symbol-id='abi_rush_aten_clone_out'/>
    <var-decl name='abi_rush_aten_constant_pad_nd' type-id='61194cd6' mangled-name='abi_rush_aten_constant_pad_nd' visibility='default' elf-symbol-id='abi_rush_aten_constant_pad_nd'/>
    <var-decl name='abi_rush_aten_constant_pad_nd_out' type-id='241ada06' mangled-name='abi_rush_aten_constant_pad_nd_out' visibility='default' elf-symbol-id='abi_rush_aten_constant_pad_nd_out'/>
    <var-decl name='abi_rush_aten_contiguous' type-id='de0a64fa' mangled-name='abi_rush_aten_contiguous' visibility='default' elf-symbol-id='abi_rush_aten_contiguous'/>
    <var-decl name='abi_rush_aten_conv2d' type-id='c82bff07' mangled-name='abi_rush_aten_conv2d' visibility='default' elf-symbol-id='abi_rush_aten_conv2d'/>
    <var-decl name='abi_rush_aten_copy' type-id='7b8cbb0a' mangled-name='abi_rush_aten_copy' visibility='default' elf-symbol-id='abi_rush_aten_copy'/>
    <var-decl name='abi_rush_aten_copy_in_place' type-id='a003bebb' mangled-name='abi_rush_aten_copy_in_place' visibility='default' elf-symbol-id='abi_rush_aten_copy_in_place'/>
    <var-decl name='abi_rush_aten_copy_out' type-id='bcf46372' mangled-name='abi_rush_aten_copy_out' visibility='default' elf-symbol-id='abi_rush_aten_copy_out'/>
    <var-decl name='abi_rush_aten_div' type-id='7b8cbb0a' mangled-name='abi_rush_aten_div' visibility='default' elf-symbol-id='abi_rush_aten_div'/>
    <var-decl name='abi_rush_aten_div_in_place' type-id='a003bebb' mangled-name='abi_rush_aten_div_in_place' visibility='default' elf-symbol-id='abi_rush_aten_div_in_place'/>
    <var-decl name='abi_rush_aten_div_mode' type-id='15a8601f' mangled-name='abi_rush_aten_div_mode' visibility='default' elf-symbol-id='abi_rush_aten_div_mode'/>
    <var-decl name='abi_rush_aten_div_mode_in_place' type-id='5212642a' mangled-name='abi_rush_aten_div_mode_in_place' visibility='default' elf-symbol-id='abi_rush_aten_div_mode_in_place'/>
    <var-decl name='abi_rush_aten_div_mode_out' type-id='5765f8ed' mangled-name='abi_rush_aten_div_mode_out' visibility='default' elf-symbol-id='abi_rush_aten_div_mode_out'/>
    <var-decl name='abi_rush_aten_div_out' type-id='bcf46372' mangled-name='abi_rush_aten_div_out' visibility='default' elf-symbol-id='abi_rush_aten_div_out'/>
    <var-decl name='abi_rush_aten_div_scalar' type-id='a3cc8679' mangled-name='abi_rush_aten_div_scalar' visibility='default' elf-symbol-id='abi_rush_aten_div_scalar'/>
    <var-decl name='abi_rush_aten_div_scalar_in_place' type-id='5bb2646a' mangled-name='abi_rush_aten_div_scalar_in_place' visibility='default' elf-symbol-id='abi_rush_aten_div_scalar_in_place'/>
    <var-decl name='abi_rush_aten_div_scalar_mode' type-id='8b51096a' mangled-name='abi_rush_aten_div_scalar_mode' visibility='default' elf-symbol-id='abi_rush_aten_div_scalar_mode'/>
    <var-decl name='abi_rush_aten_div_scalar_mode_in_place' type-id='4049db41' mangled-name='abi_rush_aten_div_scalar_mode_in_place' visibility='default' elf-symbol-id='abi_rush_aten_div_scalar_mode_in_place'/>
    <var-decl name='abi_rush_aten_div_scalar_mode_out' type-id='10215752' mangled-name='abi_rush_aten_div_scalar_mode_out' visibility='default' elf-symbol-id='abi_rush_aten_div_scalar_mode_out'/>
    <var-decl name='abi_rush_aten_div_scalar_out' type-id='66472977' mangled-name='abi_rush_aten_div_scalar_out' visibility='default' elf-symbol-id='abi_rush_aten_div_scalar_out'/>
    <var-decl name='abi_rush_aten_embedding' type-id='2143ac87' mangled-name='abi_rush_aten_embedding' visibility='default' elf-symbol-id='abi_rush_aten_embedding'/>
    <var-decl name='abi_rush_aten_embedding_out' type-id='56184475' mangled-name='abi_rush_aten_embedding_out' visibility='default' elf-symbol-id='abi_rush_aten_embedding_out'/>
    <var-decl name='abi_rush_aten_eq' type-id='7b8cbb0a' mangled-name='abi_rush_aten_eq' visibility='default' elf-symbol-id='abi_rush_aten_eq'/>
    <var-decl name='abi_rush_aten_eq_in_place' type-id='a003bebb' mangled-name='abi_rush_aten_eq_in_place' visibility='default' elf-symbol-id='abi_rush_aten_eq_in_place'/>
    <var-decl name='abi_rush_aten_eq_out' type-id='bcf46372' mangled-name='abi_rush_aten_eq_out' visibility='default' elf-symbol-id='abi_rush_aten_eq_out'/>
    <var-decl name='abi_rush_aten_exp' type-id='a94f8451' mangled-name='abi_rush_aten_exp' visibility='default' elf-symbol-id='abi_rush_aten_exp'/>
    <var-decl name='abi_rush_aten_exp_in_place' type-id='87d1f6f6' mangled-name='abi_rush_aten_exp_in_place' visibility='default' elf-symbol-id='abi_rush_aten_exp_in_place'/>
    <var-decl name='abi_rush_aten_exp_out' type-id='8fa3a40f' mangled-name='abi_rush_aten_exp_out' visibility='default' elf-symbol-id='abi_rush_aten_exp_out'/>
    <var-decl name='abi_rush_aten_expand' type-id='f77e0212' mangled-name='abi_rush_aten_expand' visibility='default' elf-symbol-id='abi_rush_aten_expand'/>
    <var-decl name='abi_rush_aten_floor_divide' type-id='7b8cbb0a' mangled-name='abi_rush_aten_floor_divide' visibility='default' elf-symbol-id='abi_rush_aten_floor_divide'/>
    <var-decl name='abi_rush_aten_floor_divide_in_place' type-id='a003bebb' mangled-name='abi_rush_aten_floor_divide_in_place' visibility='default' elf-symbol-id='abi_rush_aten_floor_divide_in_place'/>
    <var-decl name='abi_rush_aten_floor_divide_out' type-id='bcf46372' mangled-name='abi_rush_aten_floor_divide_out' visibility='default' elf-symbol-id='abi_rush_aten_floor_divide_out'/>
    <var-decl name='abi_rush_aten_floor_divide_scalar' type-id='a3cc8679' mangled-name='abi_rush_aten_floor_divide_scalar' visibility='default' elf-symbol-id='abi_rush_aten_floor_divide_scalar'/>
    <var-decl name='abi_rush_aten_floor_divide_scalar_in_place' type-id='5bb2646a' mangled-name='abi_rush_aten_floor_divide_scalar_in_place' visibility='default' elf-symbol-id='abi_rush_aten_floor_divide_scalar_in_place'/>
    <var-decl name='abi_rush_aten_floor_divide_scalar_out' type-id='66472977' mangled-name='abi_rush_aten_floor_divide_scalar_out' visibility='default' elf-symbol-id='abi_rush_aten_floor_divide_scalar_out'/>
    <var-decl name='abi_rush_aten_fmod' type-id='7b8cbb0a' mangled-name='abi_rush_aten_fmod' visibility='default' elf-symbol-id='abi_rush_aten_fmod'/>
    <var-decl name='abi_rush_aten_fmod_in_place' type-id='a003bebb' mangled-name='abi_rush_aten_fmod_in_place' visibility='default' elf-symbol-id='abi_rush_aten_fmod_in_place'/>
    <var-decl name='abi_rush_aten_fmod_out' type-id='bcf46372' mangled-name='abi_rush_aten_fmod_out' visibility='default' elf-symbol-id='abi_rush_aten_fmod_out'/>
    <var-decl name='abi_rush_aten_fmod_scalar' type-id='a3cc8679' mangled-name='abi_rush_aten_fmod_scalar' visibility='default' elf-symbol-id='abi_rush_aten_fmod_scalar'/>
    <var-decl name='abi_rush_aten_fmod_scalar_in_place' type-id='5bb2646a' mangled-name='abi_rush_aten_fmod_scalar_in_place' visibility='default' elf-symbol-id='abi_rush_aten_fmod_scalar_in_place'/>
    <var-decl name='abi_rush_aten_fmod_scalar_out' type-id='66472977' mangled-name='abi_rush_aten_fmod_scalar_out' visibility='default' elf-symbol-id='abi_rush_aten_fmod_scalar_out'/>
    <var-decl name='abi_rush_aten_full' type-id='f29c04ef' mangled-name='abi_rush_aten_full' visibility='default' elf-symbol-id='abi_rush_aten_full'/>
    <var-decl name='abi_rush_aten_full_out' type-id='6768a517' mangled-name='abi_rush_aten_full_out' visibility='default' elf-symbol-id='abi_rush_aten_full_out'/>
    <var-decl name='abi_rush_aten_gather' type-id='607bd88d' mangled-name='abi_rush_aten_gather' visibility='default' elf-symbol-id='abi_rush_aten_gather'/>
    <var-decl name='abi_rush_aten_gather_out' type-id='4e6b1253' mangled-name='abi_rush_aten_gather_out' visibility='default' elf-symbol-id='abi_rush_aten_gather_out'/>
    <var-decl name='abi_rush_aten_gelu' type-id='2af129c2' mangled-name='abi_rush_aten_gelu' visibility='default' elf-symbol-id='abi_rush_aten_gelu'/>
    <var-decl name='abi_rush_aten_gelu_in_place' type-id='de9f50b5' mangled-name='abi_rush_aten_gelu_in_place' visibility='default' elf-symbol-id='abi_rush_aten_gelu_in_place'/>
    <var-decl name='abi_rush_aten_gelu_out' type-id='0c4c1a4a' mangled-name='abi_rush_aten_gelu_out' visibility='default' elf-symbol-id='abi_rush_aten_gelu_out'/>
    <var-decl name='abi_rush_aten_gt' type-id='7b8cbb0a' mangled-name='abi_rush_aten_gt' visibility='default' elf-symbol-id='abi_rush_aten_gt'/>
    <var-decl name='abi_rush_aten_gt_in_place' type-id='a003bebb' mangled-name='abi_rush_aten_gt_in_place' visibility='default' elf-symbol-id='abi_rush_aten_gt_in_place'/>
    <var-decl name='abi_rush_aten_gt_out' type-id='bcf46372' mangled-name='abi_rush_aten_gt_out' visibility='default' elf-symbol-id='abi_rush_aten_gt_out'/>
    <var-decl name='abi_rush_aten_index_select' type-id='607bd88d' mangled-name='abi_rush_aten_index_select' visibility='default' elf-symbol-id='abi_rush_aten_index_select'/>
    <var-decl name='abi_rush_aten_index_select_out' type-id='4e6b1253' mangled-name='abi_rush_aten_index_select_out' visibility='default' elf-symbol-id='abi_rush_aten_index_select_out'/>
    <var-decl name='abi_rush_aten_layer_norm' type-id='2131ebe1' mangled-name='abi_rush_aten_layer_norm' visibility='default' elf-symbol-id='abi_rush_aten_layer_norm'/>
    <var-decl name='abi_rush_aten_linear' type-id='3994a525' mangled-name='abi_rush_aten_linear' visibility='default' elf-symbol-id='abi_rush_aten_linear'/>
    <var-decl name='abi_rush_aten_linear_out' type-id='7b67522b' mangled-name='abi_rush_aten_linear_out' visibility='default' elf-symbol-id='abi_rush_aten_linear_out'/>
    <var-decl name='abi_rush_aten_log' type-id='a94f8451' mangled-name='abi_rush_aten_log' visibility='default' elf-symbol-id='abi_rush_aten_log'/>
    <var-decl name='abi_rush_aten_log_in_place' type-id='87d1f6f6' mangled-name='abi_rush_aten_log_in_place' visibility='default' elf-symbol-id='abi_rush_aten_log_in_place'/>
    <var-decl name='abi_rush_aten_log_out' type-id='8fa3a40f' mangled-name='abi_rush_aten_log_out' visibility='default' elf-symbol-id='abi_rush_aten_log_out'/>
    <var-decl name='abi_rush_aten_lt' type-id='7b8cbb0a' mangled-name='abi_rush_aten_lt' visibility='default' elf-symbol-id='abi_rush_aten_lt'/>
    <var-decl name='abi_rush_aten_lt_in_place' type-id='a003bebb' mangled-name='abi_rush_aten_lt_in_place' visibility='default' elf-symbol-id='abi_rush_aten_lt_in_place'/>
    <var-decl name='abi_rush_aten_lt_out' type-id='bcf46372' mangled-name='abi_rush_aten_lt_out' visibility='default' elf-symbol-id='abi_rush_aten_lt_out'/>
    <var-decl name='abi_rush_aten_matmul' type-id='7b8cbb0a' mangled-name='abi_rush_aten_matmul' visibility='default' elf-symbol-id='abi_rush_aten_matmul'/>
    <var-decl name='abi_rush_aten_matmul_out' type-id='bcf46372' mangled-name='abi_rush_aten_matmul_out' visibility='default' elf-symbol-id='abi_rush_aten_matmul_out'/>
    <var-decl name='abi_rush_aten_maximum' type-id='7b8cbb0a' mangled-name='abi_rush_aten_maximum' visibility='default' elf-symbol-id='abi_rush_aten_maximum'/>
    <var-decl name='abi_rush_aten_maximum_out' type-id='bcf46372' mangled-name='abi_rush_aten_maximum_out' visibility='default' elf-symbol-id='abi_rush_aten_maximum_out'/>
    <var-decl name='abi_rush_aten_mean' type-id='efd92f5a' mangled-name='abi_rush_aten_mean' visibility='default' elf-symbol-id='abi_rush_aten_mean'/>
    <var-decl name='abi_rush_aten_mean_out' type-id='e6e40fa2' mangled-name='abi_rush_aten_mean_out' visibility='default' elf-symbol-id='abi_rush_aten_mean_out'/>
    <var-decl name='abi_rush_aten_minimum' type-id='7b8cbb0a' mangled-name='abi_rush_aten_minimum' visibility='default' elf-symbol-id='abi_rush_aten_minimum'/>
    <var-decl name='abi_rush_aten_minimum_out' type-id='bcf46372' mangled-name='abi_rush_aten_minimum_out' visibility='default' elf-symbol-id='abi_rush_aten_minimum_out'/>
    <var-decl name='abi_rush_aten_mul' type-id='7b8cbb0a' mangled-name='abi_rush_aten_mul' visibility='default' elf-symbol-id='abi_rush_aten_mul'/>
    <var-decl name='abi_rush_aten_mul_in_place' type-id='a003bebb' mangled-name='abi_rush_aten_mul_in_place' visibility='default' elf-symbol-id='abi_rush_aten_mul_in_place'/>
    <var-decl name='abi_rush_aten_mul_out' type-id='bcf46372' mangled-name='abi_rush_aten_mul_out' visibility='default' elf-symbol-id='abi_rush_aten_mul_out'/>
    <var-decl name='abi_rush_aten_mul_scalar' type-id='a3cc8679' mangled-name='abi_rush_aten_mul_scalar' visibility='default' elf-symbol-id='abi_rush_aten_mul_scalar'/>
    <var-decl name='abi_rush_aten_mul_scalar_in_place' type-id='5bb2646a' mangled-name='abi_rush_aten_mul_scalar_in_place' visibility='default' elf-symbol-id='abi_rush_aten_mul_scalar_in_place'/>
    <var-decl name='abi_rush_aten_mul_scalar_out' type-id='66472977' mangled-name='abi_rush_aten_mul_scalar_out' visibility='default' elf-symbol-id='abi_rush_aten_mul_scalar_out'/>
    <var-decl name='abi_rush_aten_neg' type-id='a94f8451' mangled-name='abi_rush_aten_neg' visibility='default' elf-symbol-id='abi_rush_aten_neg'/>
    <var-decl name='abi_rush_aten_neg_in_place' type-id='87d1f6f6' mangled-name='abi_rush_aten_neg_in_place' visibility='default' elf-symbol-id='abi_rush_aten_neg_in_place'/>
    <var-decl name='abi_rush_aten_neg_out' type-id='8fa3a40f' mangled-name='abi_rush_aten_neg_out' visibility='default' elf-symbol-id='abi_rush_aten_neg_out'/>
    <var-decl name='abi_rush_aten_ones' type-id='36d963f7' mangled-name='abi_rush_aten_ones' visibility='default' elf-symbol-id='abi_rush_aten_ones'/>
    <var-decl name='abi_rush_aten_ones_out' type-id='27b3be6f' mangled-name='abi_rush_aten_ones_out' visibility='default' elf-symbol-id='abi_rush_aten_ones_out'/>
    <var-decl name='abi_rush_aten_pad' type-id='697bebc1' mangled-name='abi_rush_aten_pad' visibility='default' elf-symbol-id='abi_rush_aten_pad'/>
    <var-decl name='abi_rush_aten_permute' type-id='f77e0212' mangled-name='abi_rush_aten_permute' visibility='default' elf-symbol-id='abi_rush_aten_permute'/>
    <var-decl name='abi_rush_aten_pow_scalar' type-id='a3cc8679' mangled-name='abi_rush_aten_pow_scalar' visibility='default' elf-symbol-id='abi_rush_aten_pow_scalar'/>
    <var-decl name='abi_rush_aten_pow_scalar_in_place' type-id='5bb2646a' mangled-name='abi_rush_aten_pow_scalar_in_place' visibility='default' elf-symbol-id='abi_rush_aten_pow_scalar_in_place'/>
    <var-decl name='abi_rush_aten_pow_scalar_out' type-id='66472977' mangled-name='abi_rush_aten_pow_scalar_out' visibility='default' elf-symbol-id='abi_rush_aten_pow_scalar_out'/>
    <var-decl name='abi_rush_aten_reflection_pad1d' type-id='f77e0212' mangled-name='abi_rush_aten_reflection_pad1d' visibility='default' elf-symbol-id='abi_rush_aten_reflection_pad1d'/>
    <var-decl name='abi_rush_aten_reflection_pad1d_backward' type-id='4d861d7d' mangled-name='abi_rush_aten_reflection_pad1d_backward' visibility='default' elf-symbol-id='abi_rush_aten_reflection_pad1d_backward'/>
    <var-decl name='abi_rush_aten_reflection_pad1d_backward_out' type-id='8032f423' mangled-name='abi_rush_aten_reflection_pad1d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_reflection_pad1d_backward_out'/>
    <var-decl name='abi_rush_aten_reflection_pad1d_out' type-id='efc8b77a' mangled-name='abi_rush_aten_reflection_pad1d_out' visibility='default' elf-symbol-id='abi_rush_aten_reflection_pad1d_out'/>
    <var-decl name='abi_rush_aten_reflection_pad2d' type-id='f77e0212' mangled-name='abi_rush_aten_reflection_pad2d' visibility='default' elf-symbol-id='abi_rush_aten_reflection_pad2d'/>
    <var-decl name='abi_rush_aten_reflection_pad2d_backward' type-id='4d861d7d' mangled-name='abi_rush_aten_reflection_pad2d_backward' visibility='default' elf-symbol-id='abi_rush_aten_reflection_pad2d_backward'/>
    <var-decl name='abi_rush_aten_reflection_pad2d_backward_out' type-id='8032f423' mangled-name='abi_rush_aten_reflection_pad2d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_reflection_pad2d_backward_out'/>
    <var-decl name='abi_rush_aten_reflection_pad2d_out' type-id='efc8b77a' mangled-name='abi_rush_aten_reflection_pad2d_out' visibility='default' elf-symbol-id='abi_rush_aten_reflection_pad2d_out'/>
    <var-decl name='abi_rush_aten_reflection_pad3d' type-id='f77e0212' mangled-name='abi_rush_aten_reflection_pad3d' visibility='default' elf-symbol-id='abi_rush_aten_reflection_pad3d'/>
    <var-decl name='abi_rush_aten_reflection_pad3d_backward' type-id='4d861d7d' mangled-name='abi_rush_aten_reflection_pad3d_backward' visibility='default' elf-symbol-id='abi_rush_aten_reflection_pad3d_backward'/>
    <var-decl name='abi_rush_aten_reflection_pad3d_backward_out' type-id='8032f423' mangled-name='abi_rush_aten_reflection_pad3d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_reflection_pad3d_backward_out'/>
    <var-decl name='abi_rush_aten_reflection_pad3d_out' type-id='efc8b77a' mangled-name='abi_rush_aten_reflection_pad3d_out' visibility='default' elf-symbol-id='abi_rush_aten_reflection_pad3d_out'/>
    <var-decl name='abi_rush_aten_relu' type-id='a94f8451' mangled-name='abi_rush_aten_relu' visibility='default' elf-symbol-id='abi_rush_aten_relu'/>
    <var-decl name='abi_rush_aten_relu_in_place' type-id='87d1f6f6' mangled-name='abi_rush_aten_relu_in_place' visibility='default' elf-symbol-id='abi_rush_aten_relu_in_place'/>
    <var-decl name='abi_rush_aten_relu_out' type-id='8fa3a40f' mangled-name='abi_rush_aten_relu_out' visibility='default' elf-symbol-id='abi_rush_aten_relu_out'/>
    <var-decl name='abi_rush_aten_remainder' type-id='7b8cbb0a' mangled-name='abi_rush_aten_remainder' visibility='default' elf-symbol-id='abi_rush_aten_remainder'/>
    <var-decl name='abi_rush_aten_remainder_in_place' type-id='a003bebb' mangled-name='abi_rush_aten_remainder_in_place' visibility='default' elf-symbol-id='abi_rush_aten_remainder_in_place'/>
    <var-decl name='abi_rush_aten_remainder_out' type-id='bcf46372' mangled-name='abi_rush_aten_remainder_out' visibility='default' elf-symbol-id='abi_rush_aten_remainder_out'/>
    <var-decl name='abi_rush_aten_remainder_scalar' type-id='a3cc8679' mangled-name='abi_rush_aten_remainder_scalar' visibility='default' elf-symbol-id='abi_rush_aten_remainder_scalar'/>
    <var-decl name='abi_rush_aten_remainder_scalar_in_place' type-id='5bb2646a' mangled-name='abi_rush_aten_remainder_scalar_in_place' visibility='default' elf-symbol-id='abi_rush_aten_remainder_scalar_in_place'/>
    <var-decl name='abi_rush_aten_remainder_scalar_out' type-id='66472977' mangled-name='abi_rush_aten_remainder_scalar_out' visibility='default' elf-symbol-id='abi_rush_aten_remainder_scalar_out'/>
    <var-decl name='abi_rush_aten_replication_pad1d' type-id='f77e0212' mangled-name='abi_rush_aten_replication_pad1d' visibility='default' elf-symbol-id='abi_rush_aten_replication_pad1d'/>
    <var-decl name='abi_rush_aten_replication_pad1d_backward' type-id='4d861d7d' mangled-name='abi_rush_aten_replication_pad1d_backward' visibility='default' elf-symbol-id='abi_rush_aten_replication_pad1d_backward'/>
    <var-decl name='abi_rush_aten_replication_pad1d_backward_out' type-id='8032f423' mangled-name='abi_rush_aten_replication_pad1d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_replication_pad1d_backward_out'/>
    <var-decl name='abi_rush_aten_replication_pad1d_out' type-id='efc8b77a' mangled-name='abi_rush_aten_replication_pad1d_out' visibility='default' elf-symbol-id='abi_rush_aten_replication_pad1d_out'/>
    <var-decl name='abi_rush_aten_replication_pad2d' type-id='f77e0212' mangled-name='abi_rush_aten_replication_pad2d' visibility='default' elf-symbol-id='abi_rush_aten_replication_pad2d'/>
    <var-decl name='abi_rush_aten_replication_pad2d_backward' type-id='4d861d7d' mangled-name='abi_rush_aten_replication_pad2d_backward' visibility='default' elf-symbol-id='abi_rush_aten_replication_pad2d_backward'/>
    <var-decl name='abi_rush_aten_replication_pad2d_backward_out' type-id='8032f423' mangled-name='abi_rush_aten_replication_pad2d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_replication_pad2d_backward_out'/>
    <var-decl name='abi_rush_aten_replication_pad2d_out' type-id='efc8b77a' mangled-name='abi_rush_aten_replication_pad2d_out' visibility='default' elf-symbol-id='abi_rush_aten_replication_pad2d_out'/>
    <var-decl name='abi_rush_aten_replication_pad3d' type-id='f77e0212' mangled-name='abi_rush_aten_replication_pad3d' visibility='default' elf-symbol-id='abi_rush_aten_replication_pad3d'/>
    <var-decl name='abi_rush_aten_replication_pad3d_backward' type-id='4d861d7d' mangled-name='abi_rush_aten_replication_pad3d_backward' visibility='default' elf-symbol-id='abi_rush_aten_replication_pad3d_backward'/>
    <var-decl name='abi_rush_aten_replication_pad3d_backward_out' type-id='8032f423' mangled-name='abi_rush_aten_replication_pad3d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_replication_pad3d_backward_out'/>
    <var-decl name='abi_rush_aten_replication_pad3d_out' type-id='efc8b77a' mangled-name='abi_rush_aten_replication_pad3d_out' visibility='default' elf-symbol-id='abi_rush_aten_replication_pad3d_out'/>
    <var-decl name='abi_rush_aten_reshape' type-id='f77e0212' mangled-name='abi_rush_aten_reshape' visibility='default' elf-symbol-id='abi_rush_aten_reshape'/>
    <var-decl name='abi_rush_aten_scaled_dot_product_attention' type-id='7bcf1ec7' mangled-name='abi_rush_aten_scaled_dot_product_attention' visibility='default' elf-symbol-id='abi_rush_aten_scaled_dot_product_attention'/>
    <var-decl name='abi_rush_aten_select' type-id='619973ef' mangled-name='abi_rush_aten_select' visibility='default' elf-symbol-id='abi_rush_aten_select'/>
    <var-decl name='abi_rush_aten_sigmoid' type-id='a94f8451' mangled-name='abi_rush_aten_sigmoid' visibility='default' elf-symbol-id='abi_rush_aten_sigmoid'/>
    <var-decl name='abi_rush_aten_sigmoid_in_place' type-id='87d1f6f6' mangled-name='abi_rush_aten_sigmoid_in_place' visibility='default' elf-symbol-id='abi_rush_aten_sigmoid_in_place'/>
    <var-decl name='abi_rush_aten_sigmoid_out' type-id='8fa3a40f' mangled-name='abi_rush_aten_sigmoid_out' visibility='default' elf-symbol-id='abi_rush_aten_sigmoid_out'/>
    <var-decl name='abi_rush_aten_silu' type-id='a94f8451' mangled-name='abi_rush_aten_silu' visibility='default' elf-symbol-id='abi_rush_aten_silu'/>
    <var-decl name='abi_rush_aten_silu_in_place' type-id='87d1f6f6' mangled-name='abi_rush_aten_silu_in_place' visibility='default' elf-symbol-id='abi_rush_aten_silu_in_place'/>
    <var-decl name='abi_rush_aten_silu_out' type-id='8fa3a40f' mangled-name='abi_rush_aten_silu_out' visibility='default' elf-symbol-id='abi_rush_aten_silu_out'/>
    <var-decl name='abi_rush_aten_slice' type-id='3106347f' mangled-name='abi_rush_aten_slice' visibility='default' elf-symbol-id='abi_rush_aten_slice'/>
    <var-decl name='abi_rush_aten_softmax' type-id='58128a4e' mangled-name='abi_rush_aten_softmax' visibility='default' elf-symbol-id='abi_rush_aten_softmax'/>
    <var-decl name='abi_rush_aten_softmax_out' type-id='0e76befe' mangled-name='abi_rush_aten_softmax_out' visibility='default' elf-symbol-id='abi_rush_aten_softmax_out'/>
    <var-decl name='abi_rush_aten_sqrt' type-id='a94f8451' mangled-name='abi_rush_aten_sqrt' visibility='default' elf-symbol-id='abi_rush_aten_sqrt'/>
    <var-decl name='abi_rush_aten_sqrt_in_place' type-id='87d1f6f6' mangled-name='abi_rush_aten_sqrt_in_place' visibility='default' elf-symbol-id='abi_rush_aten_sqrt_in_place'/>
    <var-decl name='abi_rush_aten_sqrt_out' type-id='8fa3a40f' mangled-name='abi_rush_aten_sqrt_out' visibility='default' elf-symbol-id='abi_rush_aten_sqrt_out'/>
    <var-decl name='abi_rush_aten_squeeze' type-id='13043f33' mangled-name='abi_rush_aten_squeeze' visibility='default' elf-symbol-id='abi_rush_aten_squeeze'/>
    <var-decl name='abi_rush_aten_stack' type-id='734450b8' mangled-name='abi_rush_aten_stack' visibility='default' elf-symbol-id='abi_rush_aten_stack'/>
    <var-decl name='abi_rush_aten_stack_out' type-id='2cefec88' mangled-name='abi_rush_aten_stack_out' visibility='default' elf-symbol-id='abi_rush_aten_stack_out'/>
    <var-decl name='abi_rush_aten_sub' type-id='4dc0797e' mangled-name='abi_rush_aten_sub' visibility='default' elf-symbol-id='abi_rush_aten_sub'/>
    <var-decl name='abi_rush_aten_sub_in_place' type-id='5ab61133' mangled-name='abi_rush_aten_sub_in_place' visibility='default' elf-symbol-id='abi_rush_aten_sub_in_place'/>
    <var-decl name='abi_rush_aten_sub_out' type-id='f38fb60e' mangled-name='abi_rush_aten_sub_out' visibility='default' elf-symbol-id='abi_rush_aten_sub_out'/>
    <var-decl name='abi_rush_aten_sum' type-id='efd92f5a' mangled-name='abi_rush_aten_sum' visibility='default' elf-symbol-id='abi_rush_aten_sum'/>
    <var-decl name='abi_rush_aten_sum_out' type-id='e6e40fa2' mangled-name='abi_rush_aten_sum_out' visibility='default' elf-symbol-id='abi_rush_aten_sum_out'/>
    <var-decl name='abi_rush_aten_tanh' type-id='a94f8451' mangled-name='abi_rush_aten_tanh' visibility='default' elf-symbol-id='abi_rush_aten_tanh'/>
    <var-decl name='abi_rush_aten_tanh_in_place' type-id='87d1f6f6' mangled-name='abi_rush_aten_tanh_in_place' visibility='default' elf-symbol-id='abi_rush_aten_tanh_in_place'/>
    <var-decl name='abi_rush_aten_tanh_out' type-id='8fa3a40f' mangled-name='abi_rush_aten_tanh_out' visibility='default' elf-symbol-id='abi_rush_aten_tanh_out'/>
    <var-decl name='abi_rush_aten_to_dtype' type-id='91263146' mangled-name='abi_rush_aten_to_dtype' visibility='default' elf-symbol-id='abi_rush_aten_to_dtype'/>
    <var-decl name='abi_rush_aten_topk' type-id='1c94e4d1' mangled-name='abi_rush_aten_topk' visibility='default' elf-symbol-id='abi_rush_aten_topk'/>
    <var-decl name='abi_rush_aten_topk_out' type-id='870c5e6d' mangled-name='abi_rush_aten_topk_out' visibility='default' elf-symbol-id='abi_rush_aten_topk_out'/>
    <var-decl name='abi_rush_aten_transpose' type-id='619973ef' mangled-name='abi_rush_aten_transpose' visibility='default' elf-symbol-id='abi_rush_aten_transpose'/>
    <var-decl name='abi_rush_aten_unsqueeze' type-id='13043f33' mangled-name='abi_rush_aten_unsqueeze' visibility='default' elf-symbol-id='abi_rush_aten_unsqueeze'/>
    <var-decl name='abi_rush_aten_upsample_nearest1d' type-id='8c22b4c2' mangled-name='abi_rush_aten_upsample_nearest1d' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest1d'/>
    <var-decl name='abi_rush_aten_upsample_nearest1d_backward' type-id='f3a3258f' mangled-name='abi_rush_aten_upsample_nearest1d_backward' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest1d_backward'/>
    <var-decl name='abi_rush_aten_upsample_nearest1d_backward_out' type-id='daed43bd' mangled-name='abi_rush_aten_upsample_nearest1d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest1d_backward_out'/>
    <var-decl name='abi_rush_aten_upsample_nearest1d_out' type-id='c237434a' mangled-name='abi_rush_aten_upsample_nearest1d_out' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest1d_out'/>
    <var-decl name='abi_rush_aten_upsample_nearest2d' type-id='12eaa232' mangled-name='abi_rush_aten_upsample_nearest2d' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest2d'/>
    <var-decl name='abi_rush_aten_upsample_nearest2d_backward' type-id='89ce5ad9' mangled-name='abi_rush_aten_upsample_nearest2d_backward' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest2d_backward'/>
    <var-decl name='abi_rush_aten_upsample_nearest2d_backward_out' type-id='704c3f57' mangled-name='abi_rush_aten_upsample_nearest2d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest2d_backward_out'/>
    <var-decl name='abi_rush_aten_upsample_nearest2d_out' type-id='98962b1a' mangled-name='abi_rush_aten_upsample_nearest2d_out' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest2d_out'/>
    <var-decl name='abi_rush_aten_upsample_nearest3d' type-id='ef5a9de2' mangled-name='abi_rush_aten_upsample_nearest3d' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest3d'/>
    <var-decl name='abi_rush_aten_upsample_nearest3d_backward' type-id='7b42c5a3' mangled-name='abi_rush_aten_upsample_nearest3d_backward' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest3d_backward'/>
    <var-decl name='abi_rush_aten_upsample_nearest3d_backward_out' type-id='ef484d39' mangled-name='abi_rush_aten_upsample_nearest3d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest3d_backward_out'/>
    <var-decl name='abi_rush_aten_upsample_nearest3d_out' type-id='de7eb36a' mangled-name='abi_rush_aten_upsample_nearest3d_out' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest3d_out'/>
    <var-decl name='abi_rush_aten_upsample_nearest_exact1d' type-id='8c22b4c2' mangled-name='abi_rush_aten_upsample_nearest_exact1d' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest_exact1d'/>
    <var-decl name='abi_rush_aten_upsample_nearest_exact1d_backward' type-id='f3a3258f' mangled-name='abi_rush_aten_upsample_nearest_exact1d_backward' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest_exact1d_backward'/>
    <var-decl name='abi_rush_aten_upsample_nearest_exact1d_backward_out' type-id='daed43bd' mangled-name='abi_rush_aten_upsample_nearest_exact1d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest_exact1d_backward_out'/>
    <var-decl name='abi_rush_aten_upsample_nearest_exact1d_out' type-id='c237434a' mangled-name='abi_rush_aten_upsample_nearest_exact1d_out' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest_exact1d_out'/>
    <var-decl name='abi_rush_aten_upsample_nearest_exact2d' type-id='12eaa232' mangled-name='abi_rush_aten_upsample_nearest_exact2d' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest_exact2d'/>
    <var-decl name='abi_rush_aten_upsample_nearest_exact2d_backward' type-id='89ce5ad9' mangled-name='abi_rush_aten_upsample_nearest_exact2d_backward' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest_exact2d_backward'/>
    <var-decl name='abi_rush_aten_upsample_nearest_exact2d_backward_out' type-id='704c3f57' mangled-name='abi_rush_aten_upsample_nearest_exact2d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest_exact2d_backward_out'/>
    <var-decl name='abi_rush_aten_upsample_nearest_exact2d_out' type-id='98962b1a' mangled-name='abi_rush_aten_upsample_nearest_exact2d_out' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest_exact2d_out'/>
    <var-decl name='abi_rush_aten_upsample_nearest_exact3d' type-id='ef5a9de2' mangled-name='abi_rush_aten_upsample_nearest_exact3d' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest_exact3d'/>
    <var-decl name='abi_rush_aten_upsample_nearest_exact3d_backward' type-id='7b42c5a3' mangled-name='abi_rush_aten_upsample_nearest_exact3d_backward' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest_exact3d_backward'/>
    <var-decl name='abi_rush_aten_upsample_nearest_exact3d_backward_out' type-id='ef484d39' mangled-name='abi_rush_aten_upsample_nearest_exact3d_backward_out' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest_exact3d_backward_out'/>
    <var-decl name='abi_rush_aten_upsample_nearest_exact3d_out' type-id='de7eb36a' mangled-name='abi_rush_aten_upsample_nearest_exact3d_out' visibility='default' elf-symbol-id='abi_rush_aten_upsample_nearest_exact3d_out'/>
    <var-decl name='abi_rush_aten_where' type-id='3994a525' mangled-name='abi_rush_aten_where' visibility='default' elf-symbol-id='abi_rush_aten_where'/>
    <var-decl name='abi_rush_aten_where_out' type-id='7b67522b' mangled-name='abi_rush_aten_where_out' visibility='default' elf-symbol-id='abi_rush_aten_where_out'/>
    <var-decl name='abi_rush_aten_zeros' type-id='36d963f7' mangled-name='abi_rush_aten_zeros' visibility='default' elf-symbol-id='abi_rush_aten_zeros'/>
    <var-decl name='abi_rush_aten_zeros_out' type-id='27b3be6f' mangled-name='abi_rush_aten_zeros_out' visibility='default' elf-symbol-id='abi_rush_aten_zeros_out'/>
    <var-decl name='abi_rush_bags' type-id='f2f7fa03' mangled-name='abi_rush_bags' visibility='default' elf-symbol-id='abi_rush_bags'/>
    <var-decl name='abi_rush_bounds' type-id='31bf0c4d' mangled-name='abi_rush_bounds' visibility='default' elf-symbol-id='abi_rush_bounds'/>
    <var-decl name='abi_rush_cuda_allows_tf32' type-id='32246342' mangled-name='abi_rush_cuda_allows_tf32' visibility='default' elf-symbol-id='abi_rush_cuda_allows_tf32'/>
    <var-decl name='abi_rush_cuda_current_stream' type-id='68795a99' mangled-name='abi_rush_cuda_current_stream' visibility='default' elf-symbol-id='abi_rush_cuda_current_stream'/>
    <var-decl name='abi_rush_cuda_device_count' type-id='1db260e5' mangled-name='abi_rush_cuda_device_count' visibility='default' elf-symbol-id='abi_rush_cuda_device_count'/>
    <var-decl name='abi_rush_cuda_set_allow_tf32' type-id='eddee094' mangled-name='abi_rush_cuda_set_allow_tf32' visibility='default' elf-symbol-id='abi_rush_cuda_set_allow_tf32'/>
    <var-decl name='abi_rush_cuda_set_current_stream' type-id='fd862f99' mangled-name='abi_rush_cuda_set_current_stream' visibility='default' elf-symbol-id='abi_rush_cuda_set_current_stream'/>
    <var-decl name='abi_rush_cuda_stream_create' type-id='e897ea44' mangled-name='abi_rush_cuda_stream_create' visibility='default' elf-symbol-id='abi_rush_cuda_stream_create'/>
    <var-decl name='abi_rush_cuda_stream_destroy' type-id='d103322b' mangled-name='abi_rush_cuda_stream_destroy' visibility='default' elf-symbol-id='abi_rush_cuda_stream_destroy'/>
    <var-decl name='abi_rush_cuda_stream_synchronize' type-id='fd862f99' mangled-name='abi_rush_cuda_stream_synchronize' visibility='default' elf-symbol-id='abi_rush_cuda_stream_synchronize'/>
    <var-decl name='abi_rush_cuda_stream_wait' type-id='82b5a3a1' mangled-name='abi_rush_cuda_stream_wait' visibility='default' elf-symbol-id='abi_rush_cuda_stream_wait'/>
    <var-decl name='abi_rush_cuda_synchronize' type-id='3ce9cd31' mangled-name='abi_rush_cuda_synchronize' visibility='default' elf-symbol-id='abi_rush_cuda_synchronize'/>
    <var-decl name='abi_rush_decay' type-id='a8367fd8' mangled-name='abi_rush_decay' visibility='default' elf-symbol-id='abi_rush_decay'/>
    <var-decl name='abi_rush_device' type-id='43ec52ec' mangled-name='abi_rush_device' visibility='default' elf-symbol-id='abi_rush_device'/>
    <var-decl name='abi_rush_device_parse' type-id='613647c4' mangled-name='abi_rush_device_parse' visibility='default' elf-symbol-id='abi_rush_device_parse'/>
    <var-decl name='abi_rush_device_type' type-id='311df083' mangled-name='abi_rush_device_type' visibility='default' elf-symbol-id='abi_rush_device_type'/>
    <var-decl name='abi_rush_device_type_name' type-id='aece7afc' mangled-name='abi_rush_device_type_name' visibility='default' elf-symbol-id='abi_rush_device_type_name'/>
    <var-decl name='abi_rush_dtype' type-id='fbe67de6' mangled-name='abi_rush_dtype' visibility='default' elf-symbol-id='abi_rush_dtype'/>
    <var-decl name='abi_rush_dtype_name' type-id='02537983' mangled-name='abi_rush_dtype_name' visibility='default' elf-symbol-id='abi_rush_dtype_name'/>
    <var-decl name='abi_rush_dtype_size' type-id='e4439c9c' mangled-name='abi_rush_dtype_size' visibility='default' elf-symbol-id='abi_rush_dtype_size'/>
    <var-decl name='abi_rush_embeddings_add_gradients' type-id='b0091e2e' mangled-name='abi_rush_embeddings_add_gradients' visibility='default' elf-symbol-id='abi_rush_embeddings_add_gradients'/>
    <var-decl name='abi_rush_embeddings_create' type-id='55d88296' mangled-name='abi_rush_embeddings_create' visibility='default' elf-symbol-id='abi_rush_embeddings_create'/>
    <var-decl name='abi_rush_embeddings_destroy' type-id='47f04415' mangled-name='abi_rush_embeddings_destroy' visibility='default' elf-symbol-id='abi_rush_embeddings_destroy'/>
    <var-decl name='abi_rush_embeddings_lookup' type-id='2a4f2703' mangled-name='abi_rush_embeddings_lookup' visibility='default' elf-symbol-id='abi_rush_embeddings_lookup'/>
    <var-decl name='abi_rush_embeddings_lookup_into' type-id='6c24c299' mangled-name='abi_rush_embeddings_lookup_into' visibility='default' elf-symbol-id='abi_rush_embeddings_lookup_into'/>
    <var-decl name='abi_rush_embeddings_options' type-id='1d18cf5f' mangled-name='abi_rush_embeddings_options' visibility='default' elf-symbol-id='abi_rush_embeddings_options'/>
    <var-decl name='abi_rush_embeddings_update' type-id='c6d6fbd6' mangled-name='abi_rush_embeddings_update' visibility='default' elf-symbol-id='abi_rush_embeddings_update'/>
    <var-decl name='abi_rush_embeddings_warnings' type-id='8a73d9f4' mangled-name='abi_rush_embeddings_warnings' visibility='default' elf-symbol-id='abi_rush_embeddings_warnings'/>
    <var-decl name='abi_rush_isa' type-id='78ce852b' mangled-name='abi_rush_isa' visibility='default' elf-symbol-id='abi_rush_isa'/>
    <var-decl name='abi_rush_kind' type-id='e7c5e634' mangled-name='abi_rush_kind' visibility='default' elf-symbol-id='abi_rush_kind'/>
    <var-decl name='abi_rush_last_error' type-id='e5f872ed' mangled-name='abi_rush_last_error' visibility='default' elf-symbol-id='abi_rush_last_error'/>
    <var-decl name='abi_rush_layout' type-id='43efbba0' mangled-name='abi_rush_layout' visibility='default' elf-symbol-id='abi_rush_layout'/>
    <var-decl name='abi_rush_list' type-id='d8685fd2' mangled-name='abi_rush_list' visibility='default' elf-symbol-id='abi_rush_list'/>
    <var-decl name='abi_rush_load_options' type-id='24f92f8d' mangled-name='abi_rush_load_options' visibility='default' elf-symbol-id='abi_rush_load_options'/>
    <var-decl name='abi_rush_memory' type-id='4c3b3cb7' mangled-name='abi_rush_memory' visibility='default' elf-symbol-id='abi_rush_memory'/>
    <var-decl name='abi_rush_memory_format' type-id='4c5a61f3' mangled-name='abi_rush_memory_format' visibility='default' elf-symbol-id='abi_rush_memory_format'/>
    <var-decl name='abi_rush_model_description' type-id='a256deac' mangled-name='abi_rush_model_description' visibility='default' elf-symbol-id='abi_rush_model_description'/>
    <var-decl name='abi_rush_model_destroy' type-id='28ba58bc' mangled-name='abi_rush_model_destroy' visibility='default' elf-symbol-id='abi_rush_model_destroy'/>
    <var-decl name='abi_rush_model_generated_source' type-id='cafbafab' mangled-name='abi_rush_model_generated_source' visibility='default' elf-symbol-id='abi_rush_model_generated_source'/>
    <var-decl name='abi_rush_model_input_count' type-id='8b0bfcd7' mangled-name='abi_rush_model_input_count' visibility='default' elf-symbol-id='abi_rush_model_input_count'/>
    <var-decl name='abi_rush_model_input_example' type-id='8ba07576' mangled-name='abi_rush_model_input_example' visibility='default' elf-symbol-id='abi_rush_model_input_example'/>
    <var-decl name='abi_rush_model_input_name' type-id='10192e06' mangled-name='abi_rush_model_input_name' visibility='default' elf-symbol-id='abi_rush_model_input_name'/>
    <var-decl name='abi_rush_model_is_stateful' type-id='ba1dac3d' mangled-name='abi_rush_model_is_stateful' visibility='default' elf-symbol-id='abi_rush_model_is_stateful'/>
    <var-decl name='abi_rush_model_load' type-id='12c717d0' mangled-name='abi_rush_model_load' visibility='default' elf-symbol-id='abi_rush_model_load'/>
    <var-decl name='abi_rush_model_load_buffer' type-id='0025c037' mangled-name='abi_rush_model_load_buffer' visibility='default' elf-symbol-id='abi_rush_model_load_buffer'/>
    <var-decl name='abi_rush_model_output_count' type-id='8b0bfcd7' mangled-name='abi_rush_model_output_count' visibility='default' elf-symbol-id='abi_rush_model_output_count'/>
    <var-decl name='abi_rush_model_plan' type-id='c4360b26' mangled-name='abi_rush_model_plan' visibility='default' elf-symbol-id='abi_rush_model_plan'/>
    <var-decl name='abi_rush_model_profile' type-id='26152265' mangled-name='abi_rush_model_profile' visibility='default' elf-symbol-id='abi_rush_model_profile'/>
    <var-decl name='abi_rush_model_release_scratch' type-id='21919a83' mangled-name='abi_rush_model_release_scratch' visibility='default' elf-symbol-id='abi_rush_model_release_scratch'/>
    <var-decl name='abi_rush_model_retain' type-id='b90338c2' mangled-name='abi_rush_model_retain' visibility='default' elf-symbol-id='abi_rush_model_retain'/>
    <var-decl name='abi_rush_model_run' type-id='9e8d362a' mangled-name='abi_rush_model_run' visibility='default' elf-symbol-id='abi_rush_model_run'/>
    <var-decl name='abi_rush_model_save_kernels' type-id='dffcd68a' mangled-name='abi_rush_model_save_kernels' visibility='default' elf-symbol-id='abi_rush_model_save_kernels'/>
    <var-decl name='abi_rush_npy_load' type-id='66e0c663' mangled-name='abi_rush_npy_load' visibility='default' elf-symbol-id='abi_rush_npy_load'/>
    <var-decl name='abi_rush_op_accepts' type-id='e97c3a5a' mangled-name='abi_rush_op_accepts' visibility='default' elf-symbol-id='abi_rush_op_accepts'/>
    <var-decl name='abi_rush_op_at' type-id='91db155f' mangled-name='abi_rush_op_at' visibility='default' elf-symbol-id='abi_rush_op_at'/>
    <var-decl name='abi_rush_op_call' type-id='0febc912' mangled-name='abi_rush_op_call' visibility='default' elf-symbol-id='abi_rush_op_call'/>
    <var-decl name='abi_rush_op_declare' type-id='856f7e3f' mangled-name='abi_rush_op_declare' visibility='default' elf-symbol-id='abi_rush_op_declare'/>
    <var-decl name='abi_rush_op_definition' type-id='e4095745' mangled-name='abi_rush_op_definition' visibility='default' elf-symbol-id='abi_rush_op_definition'/>
    <var-decl name='abi_rush_op_fail' type-id='5fcc6e7b' mangled-name='abi_rush_op_fail' visibility='default' elf-symbol-id='abi_rush_op_fail'/>
    <var-decl name='abi_rush_op_find' type-id='89a4749e' mangled-name='abi_rush_op_find' visibility='default' elf-symbol-id='abi_rush_op_find'/>
    <var-decl name='abi_rush_op_functional' type-id='f6132c72' mangled-name='abi_rush_op_functional' visibility='default' elf-symbol-id='abi_rush_op_functional'/>
    <var-decl name='abi_rush_op_infer' type-id='0febc912' mangled-name='abi_rush_op_infer' visibility='default' elf-symbol-id='abi_rush_op_infer'/>
    <var-decl name='abi_rush_op_name' type-id='84a450ee' mangled-name='abi_rush_op_name' visibility='default' elf-symbol-id='abi_rush_op_name'/>
    <var-decl name='abi_rush_op_parameter_count' type-id='66d7d9cf' mangled-name='abi_rush_op_parameter_count' visibility='default' elf-symbol-id='abi_rush_op_parameter_count'/>
    <var-decl name='abi_rush_op_parameter_is_written' type-id='e4b3560b' mangled-name='abi_rush_op_parameter_is_written' visibility='default' elf-symbol-id='abi_rush_op_parameter_is_written'/>
    <var-decl name='abi_rush_op_parameter_name' type-id='546d598c' mangled-name='abi_rush_op_parameter_name' visibility='default' elf-symbol-id='abi_rush_op_parameter_name'/>
    <var-decl name='abi_rush_op_positional_count' type-id='66d7d9cf' mangled-name='abi_rush_op_positional_count' visibility='default' elf-symbol-id='abi_rush_op_positional_count'/>
    <var-decl name='abi_rush_op_register' type-id='cef333fa' mangled-name='abi_rush_op_register' visibility='default' elf-symbol-id='abi_rush_op_register'/>
    <var-decl name='abi_rush_op_result_count' type-id='66d7d9cf' mangled-name='abi_rush_op_result_count' visibility='default' elf-symbol-id='abi_rush_op_result_count'/>
    <var-decl name='abi_rush_op_result_parameter' type-id='81bf4fe4' mangled-name='abi_rush_op_result_parameter' visibility='default' elf-symbol-id='abi_rush_op_result_parameter'/>
    <var-decl name='abi_rush_op_schema' type-id='84a450ee' mangled-name='abi_rush_op_schema' visibility='default' elf-symbol-id='abi_rush_op_schema'/>
    <var-decl name='abi_rush_optimizer' type-id='b6e208eb' mangled-name='abi_rush_optimizer' visibility='default' elf-symbol-id='abi_rush_optimizer'/>
    <var-decl name='abi_rush_optimizer_kind' type-id='69cfe164' mangled-name='abi_rush_optimizer_kind' visibility='default' elf-symbol-id='abi_rush_optimizer_kind'/>
    <var-decl name='abi_rush_optimizer_moments' type-id='bcfe8e1c' mangled-name='abi_rush_optimizer_moments' visibility='default' elf-symbol-id='abi_rush_optimizer_moments'/>
    <var-decl name='abi_rush_pooling' type-id='95518444' mangled-name='abi_rush_pooling' visibility='default' elf-symbol-id='abi_rush_pooling'/>
    <var-decl name='abi_rush_router_create' type-id='919d71c6' mangled-name='abi_rush_router_create' visibility='default' elf-symbol-id='abi_rush_router_create'/>
    <var-decl name='abi_rush_router_destroy' type-id='8b0d7078' mangled-name='abi_rush_router_destroy' visibility='default' elf-symbol-id='abi_rush_router_destroy'/>
    <var-decl name='abi_rush_router_route' type-id='fc970cf2' mangled-name='abi_rush_router_route' visibility='default' elf-symbol-id='abi_rush_router_route'/>
    <var-decl name='abi_rush_router_route_count' type-id='e330f9cd' mangled-name='abi_rush_router_route_count' visibility='default' elf-symbol-id='abi_rush_router_route_count'/>
    <var-decl name='abi_rush_router_split' type-id='46856939' mangled-name='abi_rush_router_split' visibility='default' elf-symbol-id='abi_rush_router_split'/>
    <var-decl name='abi_rush_row_bytes' type-id='b07cdf40' mangled-name='abi_rush_row_bytes' visibility='default' elf-symbol-id='abi_rush_row_bytes'/>
    <var-decl name='abi_rush_row_format' type-id='bd7a4d90' mangled-name='abi_rush_row_format' visibility='default' elf-symbol-id='abi_rush_row_format'/>
    <var-decl name='abi_rush_rows_dequantize' type-id='073cff5e' mangled-name='abi_rush_rows_dequantize' visibility='default' elf-symbol-id='abi_rush_rows_dequantize'/>
    <var-decl name='abi_rush_rows_quantize' type-id='fd13d2fd' mangled-name='abi_rush_rows_quantize' visibility='default' elf-symbol-id='abi_rush_rows_quantize'/>
    <var-decl name='abi_rush_safetensors_destroy' type-id='cd660fd4' mangled-name='abi_rush_safetensors_destroy' visibility='default' elf-symbol-id='abi_rush_safetensors_destroy'/>
    <var-decl name='abi_rush_safetensors_get' type-id='a3e6fe98' mangled-name='abi_rush_safetensors_get' visibility='default' elf-symbol-id='abi_rush_safetensors_get'/>
    <var-decl name='abi_rush_safetensors_name' type-id='7ba9aebe' mangled-name='abi_rush_safetensors_name' visibility='default' elf-symbol-id='abi_rush_safetensors_name'/>
    <var-decl name='abi_rush_safetensors_open' type-id='6d446989' mangled-name='abi_rush_safetensors_open' visibility='default' elf-symbol-id='abi_rush_safetensors_open'/>
    <var-decl name='abi_rush_safetensors_save' type-id='229f9aab' mangled-name='abi_rush_safetensors_save' visibility='default' elf-symbol-id='abi_rush_safetensors_save'/>
    <var-decl name='abi_rush_set_seed' type-id='4a84e7de' mangled-name='abi_rush_set_seed' visibility='default' elf-symbol-id='abi_rush_set_seed'/>
    <var-decl name='abi_rush_set_threads' type-id='3ce9cd31' mangled-name='abi_rush_set_threads' visibility='default' elf-symbol-id='abi_rush_set_threads'/>
    <var-decl name='abi_rush_shard' type-id='48dd7d32' mangled-name='abi_rush_shard' visibility='default' elf-symbol-id='abi_rush_shard'/>
    <var-decl name='abi_rush_sparse_coalesce' type-id='a94f8451' mangled-name='abi_rush_sparse_coalesce' visibility='default' elf-symbol-id='abi_rush_sparse_coalesce'/>
    <var-decl name='abi_rush_sparse_coo_tensor' type-id='2ee6fe9e' mangled-name='abi_rush_sparse_coo_tensor' visibility='default' elf-symbol-id='abi_rush_sparse_coo_tensor'/>
    <var-decl name='abi_rush_sparse_dim' type-id='2876b888' mangled-name='abi_rush_sparse_dim' visibility='default' elf-symbol-id='abi_rush_sparse_dim'/>
    <var-decl name='abi_rush_sparse_indices' type-id='a94f8451' mangled-name='abi_rush_sparse_indices' visibility='default' elf-symbol-id='abi_rush_sparse_indices'/>
    <var-decl name='abi_rush_sparse_is_coalesced' type-id='15671953' mangled-name='abi_rush_sparse_is_coalesced' visibility='default' elf-symbol-id='abi_rush_sparse_is_coalesced'/>
    <var-decl name='abi_rush_sparse_nnz' type-id='2876b889' mangled-name='abi_rush_sparse_nnz' visibility='default' elf-symbol-id='abi_rush_sparse_nnz'/>
    <var-decl name='abi_rush_sparse_to_dense' type-id='a94f8451' mangled-name='abi_rush_sparse_to_dense' visibility='default' elf-symbol-id='abi_rush_sparse_to_dense'/>
    <var-decl name='abi_rush_sparse_values' type-id='a94f8451' mangled-name='abi_rush_sparse_values' visibility='default' elf-symbol-id='abi_rush_sparse_values'/>
    <var-decl name='abi_rush_split_combine' type-id='3118e617' mangled-name='abi_rush_split_combine' visibility='default' elf-symbol-id='abi_rush_split_combine'/>
    <var-decl name='abi_rush_split_destroy' type-id='603d7327' mangled-name='abi_rush_split_destroy' visibility='default' elf-symbol-id='abi_rush_split_destroy'/>
    <var-decl name='abi_rush_split_get_parts' type-id='2472f9e7' mangled-name='abi_rush_split_get_parts' visibility='default' elf-symbol-id='abi_rush_split_get_parts'/>
    <var-decl name='abi_rush_split_parts' type-id='73da5b09' mangled-name='abi_rush_split_parts' visibility='default' elf-symbol-id='abi_rush_split_parts'/>
    <var-decl name='abi_rush_split_spread' type-id='f4d9a3af' mangled-name='abi_rush_split_spread' visibility='default' elf-symbol-id='abi_rush_split_spread'/>
    <var-decl name='abi_rush_split_weights_gradient' type-id='3118e617' mangled-name='abi_rush_split_weights_gradient' visibility='default' elf-symbol-id='abi_rush_split_weights_gradient'/>
    <var-decl name='abi_rush_state_create' type-id='615eb6a1' mangled-name='abi_rush_state_create' visibility='default' elf-symbol-id='abi_rush_state_create'/>
    <var-decl name='abi_rush_state_destroy' type-id='ead9cf54' mangled-name='abi_rush_state_destroy' visibility='default' elf-symbol-id='abi_rush_state_destroy'/>
    <var-decl name='abi_rush_status' type-id='358dea0c' mangled-name='abi_rush_status' visibility='default' elf-symbol-id='abi_rush_status'/>
    <var-decl name='abi_rush_table' type-id='c1402756' mangled-name='abi_rush_table' visibility='default' elf-symbol-id='abi_rush_table'/>
    <var-decl name='abi_rush_te_apply' type-id='596eb31c' mangled-name='abi_rush_te_apply' visibility='default' elf-symbol-id='abi_rush_te_apply'/>
    <var-decl name='abi_rush_te_auto_schedule' type-id='cac9089e' mangled-name='abi_rush_te_auto_schedule' visibility='default' elf-symbol-id='abi_rush_te_auto_schedule'/>
    <var-decl name='abi_rush_te_axis' type-id='0581d2b8' mangled-name='abi_rush_te_axis' visibility='default' elf-symbol-id='abi_rush_te_axis'/>
    <var-decl name='abi_rush_te_buffer_dtype' type-id='924f1120' mangled-name='abi_rush_te_buffer_dtype' visibility='default' elf-symbol-id='abi_rush_te_buffer_dtype'/>
    <var-decl name='abi_rush_te_buffer_name' type-id='8eb60289' mangled-name='abi_rush_te_buffer_name' visibility='default' elf-symbol-id='abi_rush_te_buffer_name'/>
    <var-decl name='abi_rush_te_buffer_rank' type-id='9af31d0e' mangled-name='abi_rush_te_buffer_rank' visibility='default' elf-symbol-id='abi_rush_te_buffer_rank'/>
    <var-decl name='abi_rush_te_buffer_sizes' type-id='51a3da12' mangled-name='abi_rush_te_buffer_sizes' visibility='default' elf-symbol-id='abi_rush_te_buffer_sizes'/>
    <var-decl name='abi_rush_te_builtin_reducer' type-id='da196809' mangled-name='abi_rush_te_builtin_reducer' visibility='default' elf-symbol-id='abi_rush_te_builtin_reducer'/>
    <var-decl name='abi_rush_te_cache_accesses' type-id='8c4a5d99' mangled-name='abi_rush_te_cache_accesses' visibility='default' elf-symbol-id='abi_rush_te_cache_accesses'/>
    <var-decl name='abi_rush_te_cast' type-id='05d5c5fa' mangled-name='abi_rush_te_cast' visibility='default' elf-symbol-id='abi_rush_te_cast'/>
    <var-decl name='abi_rush_te_compile' type-id='63413865' mangled-name='abi_rush_te_compile' visibility='default' elf-symbol-id='abi_rush_te_compile'/>
    <var-decl name='abi_rush_te_compress_buffer' type-id='8317cfdf' mangled-name='abi_rush_te_compress_buffer' visibility='default' elf-symbol-id='abi_rush_te_compress_buffer'/>
    <var-decl name='abi_rush_te_compute' type-id='0b6c9474' mangled-name='abi_rush_te_compute' visibility='default' elf-symbol-id='abi_rush_te_compute'/>
    <var-decl name='abi_rush_te_compute_at' type-id='37819c48' mangled-name='abi_rush_te_compute_at' visibility='default' elf-symbol-id='abi_rush_te_compute_at'/>
    <var-decl name='abi_rush_te_compute_inline' type-id='8317cfdf' mangled-name='abi_rush_te_compute_inline' visibility='default' elf-symbol-id='abi_rush_te_compute_inline'/>
    <var-decl name='abi_rush_te_context_create' type-id='0c6db210' mangled-name='abi_rush_te_context_create' visibility='default' elf-symbol-id='abi_rush_te_context_create'/>
    <var-decl name='abi_rush_te_context_destroy' type-id='d1bdeab2' mangled-name='abi_rush_te_context_destroy' visibility='default' elf-symbol-id='abi_rush_te_context_destroy'/>
    <var-decl name='abi_rush_te_custom_reducer' type-id='cfc43752' mangled-name='abi_rush_te_custom_reducer' visibility='default' elf-symbol-id='abi_rush_te_custom_reducer'/>
    <var-decl name='abi_rush_te_distribute_loop' type-id='b4b5401a' mangled-name='abi_rush_te_distribute_loop' visibility='default' elf-symbol-id='abi_rush_te_distribute_loop'/>
    <var-decl name='abi_rush_te_eliminate_dead_stores' type-id='e1180f77' mangled-name='abi_rush_te_eliminate_dead_stores' visibility='default' elf-symbol-id='abi_rush_te_eliminate_dead_stores'/>
    <var-decl name='abi_rush_te_expr_dtype' type-id='a609e78b' mangled-name='abi_rush_te_expr_dtype' visibility='default' elf-symbol-id='abi_rush_te_expr_dtype'/>
    <var-decl name='abi_rush_te_expr_text' type-id='c064a7dc' mangled-name='abi_rush_te_expr_text' visibility='default' elf-symbol-id='abi_rush_te_expr_text'/>
    <var-decl name='abi_rush_te_flatten' type-id='0b7d55a3' mangled-name='abi_rush_te_flatten' visibility='default' elf-symbol-id='abi_rush_te_flatten'/>
    <var-decl name='abi_rush_te_function_at' type-id='1c963277' mangled-name='abi_rush_te_function_at' visibility='default' elf-symbol-id='abi_rush_te_function_at'/>
    <var-decl name='abi_rush_te_fuse_loops' type-id='0b7d55a3' mangled-name='abi_rush_te_fuse_loops' visibility='default' elf-symbol-id='abi_rush_te_fuse_loops'/>
    <var-decl name='abi_rush_te_kernel_call' type-id='c226036c' mangled-name='abi_rush_te_kernel_call' visibility='default' elf-symbol-id='abi_rush_te_kernel_call'/>
    <var-decl name='abi_rush_te_kernel_destroy' type-id='d01d7d54' mangled-name='abi_rush_te_kernel_destroy' visibility='default' elf-symbol-id='abi_rush_te_kernel_destroy'/>
    <var-decl name='abi_rush_te_kernel_output_count' type-id='619cc303' mangled-name='abi_rush_te_kernel_output_count' visibility='default' elf-symbol-id='abi_rush_te_kernel_output_count'/>
    <var-decl name='abi_rush_te_kernel_source' type-id='e978d5a4' mangled-name='abi_rush_te_kernel_source' visibility='default' elf-symbol-id='abi_rush_te_kernel_source'/>
    <var-decl name='abi_rush_te_load' type-id='196bd9b1' mangled-name='abi_rush_te_load' visibility='default' elf-symbol-id='abi_rush_te_load'/>
    <var-decl name='abi_rush_te_loop_text' type-id='d3f8e468' mangled-name='abi_rush_te_loop_text' visibility='default' elf-symbol-id='abi_rush_te_loop_text'/>
    <var-decl name='abi_rush_te_loops' type-id='0c2a4497' mangled-name='abi_rush_te_loops' visibility='default' elf-symbol-id='abi_rush_te_loops'/>
    <var-decl name='abi_rush_te_loops_for' type-id='33364029' mangled-name='abi_rush_te_loops_for' visibility='default' elf-symbol-id='abi_rush_te_loops_for'/>
    <var-decl name='abi_rush_te_loops_in' type-id='b4b5401a' mangled-name='abi_rush_te_loops_in' visibility='default' elf-symbol-id='abi_rush_te_loops_in'/>
    <var-decl name='abi_rush_te_nest_create' type-id='f1bbeb1e' mangled-name='abi_rush_te_nest_create' visibility='default' elf-symbol-id='abi_rush_te_nest_create'/>
    <var-decl name='abi_rush_te_nest_text' type-id='9538333a' mangled-name='abi_rush_te_nest_text' visibility='default' elf-symbol-id='abi_rush_te_nest_text'/>
    <var-decl name='abi_rush_te_normalize' type-id='d4810b90' mangled-name='abi_rush_te_normalize' visibility='default' elf-symbol-id='abi_rush_te_normalize'/>
    <var-decl name='abi_rush_te_number' type-id='6c4d244d' mangled-name='abi_rush_te_number' visibility='default' elf-symbol-id='abi_rush_te_number'/>
    <var-decl name='abi_rush_te_parallel' type-id='d4810b90' mangled-name='abi_rush_te_parallel' visibility='default' elf-symbol-id='abi_rush_te_parallel'/>
    <var-decl name='abi_rush_te_parameter' type-id='2351528f' mangled-name='abi_rush_te_parameter' visibility='default' elf-symbol-id='abi_rush_te_parameter'/>
    <var-decl name='abi_rush_te_placeholder' type-id='4c97b397' mangled-name='abi_rush_te_placeholder' visibility='default' elf-symbol-id='abi_rush_te_placeholder'/>
    <var-decl name='abi_rush_te_reduce' type-id='475a5200' mangled-name='abi_rush_te_reduce' visibility='default' elf-symbol-id='abi_rush_te_reduce'/>
    <var-decl name='abi_rush_te_reorder' type-id='0b7d55a3' mangled-name='abi_rush_te_reorder' visibility='default' elf-symbol-id='abi_rush_te_reorder'/>
    <var-decl name='abi_rush_te_rfactor' type-id='a95c315e' mangled-name='abi_rush_te_rfactor' visibility='default' elf-symbol-id='abi_rush_te_rfactor'/>
    <var-decl name='abi_rush_te_set_gpu_block_index' type-id='0d27447f' mangled-name='abi_rush_te_set_gpu_block_index' visibility='default' elf-symbol-id='abi_rush_te_set_gpu_block_index'/>
    <var-decl name='abi_rush_te_set_gpu_thread_index' type-id='0d27447f' mangled-name='abi_rush_te_set_gpu_thread_index' visibility='default' elf-symbol-id='abi_rush_te_set_gpu_thread_index'/>
    <var-decl name='abi_rush_te_simplify' type-id='e1180f77' mangled-name='abi_rush_te_simplify' visibility='default' elf-symbol-id='abi_rush_te_simplify'/>
    <var-decl name='abi_rush_te_size_variable' type-id='0581d2b8' mangled-name='abi_rush_te_size_variable' visibility='default' elf-symbol-id='abi_rush_te_size_variable'/>
    <var-decl name='abi_rush_te_slice_head' type-id='cc369f18' mangled-name='abi_rush_te_slice_head' visibility='default' elf-symbol-id='abi_rush_te_slice_head'/>
    <var-decl name='abi_rush_te_slice_tail' type-id='cc369f18' mangled-name='abi_rush_te_slice_tail' visibility='default' elf-symbol-id='abi_rush_te_slice_tail'/>
    <var-decl name='abi_rush_te_split_with_mask' type-id='cc369f18' mangled-name='abi_rush_te_split_with_mask' visibility='default' elf-symbol-id='abi_rush_te_split_with_mask'/>
    <var-decl name='abi_rush_te_split_with_tail' type-id='b707d263' mangled-name='abi_rush_te_split_with_tail' visibility='default' elf-symbol-id='abi_rush_te_split_with_tail'/>
    <var-decl name='abi_rush_te_take_status' type-id='50790a80' mangled-name='abi_rush_te_take_status' visibility='default' elf-symbol-id='abi_rush_te_take_status'/>
    <var-decl name='abi_rush_te_tile' type-id='eb82e49b' mangled-name='abi_rush_te_tile' visibility='default' elf-symbol-id='abi_rush_te_tile'/>
    <var-decl name='abi_rush_te_unroll' type-id='0d27447f' mangled-name='abi_rush_te_unroll' visibility='default' elf-symbol-id='abi_rush_te_unroll'/>
    <var-decl name='abi_rush_te_variable' type-id='7db7614c' mangled-name='abi_rush_te_variable' visibility='default' elf-symbol-id='abi_rush_te_variable'/>
    <var-decl name='abi_rush_te_vectorize' type-id='0d27447f' mangled-name='abi_rush_te_vectorize' visibility='default' elf-symbol-id='abi_rush_te_vectorize'/>
    <var-decl name='abi_rush_tensor_alias' type-id='a94f8451' mangled-name='abi_rush_tensor_alias' visibility='default' elf-symbol-id='abi_rush_tensor_alias'/>
    <var-decl name='abi_rush_tensor_const_data' type-id='a0a30b79' mangled-name='abi_rush_tensor_const_data' visibility='default' elf-symbol-id='abi_rush_tensor_const_data'/>
    <var-decl name='abi_rush_tensor_destroy' type-id='39b29850' mangled-name='abi_rush_tensor_destroy' visibility='default' elf-symbol-id='abi_rush_tensor_destroy'/>
    <var-decl name='abi_rush_tensor_device' type-id='4a69afe0' mangled-name='abi_rush_tensor_device' visibility='default' elf-symbol-id='abi_rush_tensor_device'/>
    <var-decl name='abi_rush_tensor_dtype' type-id='9713962f' mangled-name='abi_rush_tensor_dtype' visibility='default' elf-symbol-id='abi_rush_tensor_dtype'/>
    <var-decl name='abi_rush_tensor_empty' type-id='da55b624' mangled-name='abi_rush_tensor_empty' visibility='default' elf-symbol-id='abi_rush_tensor_empty'/>
    <var-decl name='abi_rush_tensor_from_dlpack' type-id='5a46f33b' mangled-name='abi_rush_tensor_from_dlpack' visibility='default' elf-symbol-id='abi_rush_tensor_from_dlpack'/>
    <var-decl name='abi_rush_tensor_is_contiguous' type-id='15671953' mangled-name='abi_rush_tensor_is_contiguous' visibility='default' elf-symbol-id='abi_rush_tensor_is_contiguous'/>
    <var-decl name='abi_rush_tensor_layout' type-id='cbca3753' mangled-name='abi_rush_tensor_layout' visibility='default' elf-symbol-id='abi_rush_tensor_layout'/>
    <var-decl name='abi_rush_tensor_lazy_clone' type-id='a94f8451' mangled-name='abi_rush_tensor_lazy_clone' visibility='default' elf-symbol-id='abi_rush_tensor_lazy_clone'/>
    <var-decl name='abi_rush_tensor_mutable_data' type-id='7faf6b08' mangled-name='abi_rush_tensor_mutable_data' visibility='default' elf-symbol-id='abi_rush_tensor_mutable_data'/>
    <var-decl name='abi_rush_tensor_numel' type-id='2876b889' mangled-name='abi_rush_tensor_numel' visibility='default' elf-symbol-id='abi_rush_tensor_numel'/>
    <var-decl name='abi_rush_tensor_rank' type-id='2876b888' mangled-name='abi_rush_tensor_rank' visibility='default' elf-symbol-id='abi_rush_tensor_rank'/>
    <var-decl name='abi_rush_tensor_sizes' type-id='365e924c' mangled-name='abi_rush_tensor_sizes' visibility='default' elf-symbol-id='abi_rush_tensor_sizes'/>
    <var-decl name='abi_rush_tensor_storage_offset' type-id='2876b889' mangled-name='abi_rush_tensor_storage_offset' visibility='default' elf-symbol-id='abi_rush_tensor_storage_offset'/>
    <var-decl name='abi_rush_tensor_strides' type-id='365e924c' mangled-name='abi_rush_tensor_strides' visibility='default' elf-symbol-id='abi_rush_tensor_strides'/>
    <var-decl name='abi_rush_tensor_to_dlpack' type-id='0e7b1dcf' mangled-name='abi_rush_tensor_to_dlpack' visibility='default' elf-symbol-id='abi_rush_tensor_to_dlpack'/>
    <var-decl name='abi_rush_tensor_to_sparse' type-id='13043f32' mangled-name='abi_rush_tensor_to_sparse' visibility='default' elf-symbol-id='abi_rush_tensor_to_sparse'/>
    <var-decl name='abi_rush_tensor_wrap' type-id='8e04f702' mangled-name='abi_rush_tensor_wrap' visibility='default' elf-symbol-id='abi_rush_tensor_wrap'/>
    <var-decl name='abi_rush_threads' type-id='1db260e5' mangled-name='abi_rush_threads' visibility='default' elf-symbol-id='abi_rush_threads'/>
    <var-decl name='abi_rush_value' type-id='d55b4135' mangled-name='abi_rush_value' visibility='default' elf-symbol-id='abi_rush_value'/>
    <var-decl name='abi_rush_value_clear' type-id='55509fd8' mangled-name='abi_rush_value_clear' visibility='default' elf-symbol-id='abi_rush_value_clear'/>
    <var-decl name='abi_rush_version' type-id='e5f872ed' mangled-name='abi_rush_version' visibility='default' elf-symbol-id='abi_rush_version'/>
    <function-type size-in-bits='64' id='6a95af0d'>
      <parameter type-id='95e97e5e'/>
      <return type-id='752c40b5'/>
    </function-type>
    <function-type size-in-bits='64' id='b9c9a5c0'>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='3fa16ba1'>
      <parameter type-id='0afc6ac6'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='1b308c18'>
      <parameter type-id='40a9b75a'/>
      <parameter type-id='f6920bc7'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='a44d836f'>
      <parameter type-id='40a9b75a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='04445c67'>
      <parameter type-id='3f2d7118'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='89f39cae'>
      <parameter type-id='3f2d7118'/>
      <return type-id='63f899d1'/>
    </function-type>
    <function-type size-in-bits='64' id='403dbc71'>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='4aeda9b2'>
      <parameter type-id='0afc6ac6'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='2a9cfc24'>
      <parameter type-id='0afc6ac6'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='8853729c'>
      <parameter type-id='40a9b75a'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='7c7227f2'>
      <parameter type-id='40a9b75a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='b5dc6794'>
      <parameter type-id='7eec599a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='b3f5d04d'>
      <parameter type-id='888f5643'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='7e573afa'>
      <parameter type-id='ed19adb6'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='5134dd0a'>
      <parameter type-id='acd77aea'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='ec78b727'>
      <parameter type-id='efa6b3e5'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='40eeae32'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='491e138c'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='d21ab708'>
      <parameter type-id='7cbb3c00'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='cc0749ce'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='1a0b9b13'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='dc06e71b'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='78c01427'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='10b04bca'>
      <parameter type-id='3f2d7118'/>
      <return type-id='505bed1a'/>
    </function-type>
    <function-type size-in-bits='64' id='8be7ee58'>
      <parameter type-id='40a9b75a'/>
      <return type-id='40a9b75a'/>
    </function-type>
    <function-type size-in-bits='64' id='ba966e0b'>
      <parameter type-id='b59d7dce'/>
      <return type-id='40a9b75a'/>
    </function-type>
    <function-type size-in-bits='64' id='62c08868'>
      <parameter type-id='eda50cfc'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='4aafb922'/>
      <return type-id='5e6f8a6d'/>
    </function-type>
    <function-type size-in-bits='64' id='e4bb3e93'>
      <parameter type-id='65d13301'/>
      <return type-id='0f549186'/>
    </function-type>
    <function-type size-in-bits='64' id='7e45d0c2'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='fd8affa7'/>
      <parameter type-id='fd8affa7'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='491e138c'/>
      <return type-id='888f5643'/>
    </function-type>
    <function-type size-in-bits='64' id='f87072b6'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='fd8affa7'/>
      <parameter type-id='fd8affa7'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='fee6557f'/>
      <parameter type-id='491e138c'/>
      <return type-id='888f5643'/>
    </function-type>
    <function-type size-in-bits='64' id='e2865d2b'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='efa6b3e5'/>
      <parameter type-id='fd8affa7'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='888f5643'/>
    </function-type>
    <function-type size-in-bits='64' id='2a9b0e11'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='505c3078'/>
      <return type-id='491e138c'/>
    </function-type>
    <function-type size-in-bits='64' id='0e444426'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='80f4b756'/>
      <return type-id='491e138c'/>
    </function-type>
    <function-type size-in-bits='64' id='f043efb2'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='fd8affa7'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='491e138c'/>
    </function-type>
    <function-type size-in-bits='64' id='810d17ba'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='efa6b3e5'/>
      <return type-id='491e138c'/>
    </function-type>
    <function-type size-in-bits='64' id='f9f91ffd'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='888f5643'/>
      <parameter type-id='fd8affa7'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='491e138c'/>
    </function-type>
    <function-type size-in-bits='64' id='a2e3a480'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='491e138c'/>
      <parameter type-id='efa6b3e5'/>
      <return type-id='491e138c'/>
    </function-type>
    <function-type size-in-bits='64' id='d2baf2f0'>
      <parameter type-id='888f5643'/>
      <return type-id='fd8affa7'/>
    </function-type>
    <function-type size-in-bits='64' id='5839391d'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='80f4b756'/>
      <return type-id='fee6557f'/>
    </function-type>
    <function-type size-in-bits='64' id='734c64b8'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='491e138c'/>
      <parameter type-id='491e138c'/>
      <parameter type-id='491e138c'/>
      <parameter type-id='491e138c'/>
      <parameter type-id='c894953d'/>
      <return type-id='fee6557f'/>
    </function-type>
    <function-type size-in-bits='64' id='21244b64'>
      <parameter type-id='0afc6ac6'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='f6920bc7'/>
    </function-type>
    <function-type size-in-bits='64' id='cdf2d31e'>
      <parameter type-id='888f5643'/>
      <return type-id='efa6b3e5'/>
    </function-type>
    <function-type size-in-bits='64' id='cd7941ff'>
      <parameter type-id='491e138c'/>
      <return type-id='efa6b3e5'/>
    </function-type>
    <function-type size-in-bits='64' id='0e76f563'>
      <parameter type-id='3f2d7118'/>
      <return type-id='efa6b3e5'/>
    </function-type>
    <function-type size-in-bits='64' id='2a57346f'>
      <parameter type-id='3f2d7118'/>
      <return type-id='8d062031'/>
    </function-type>
    <function-type size-in-bits='64' id='e20574f7'>
      <parameter type-id='2e154b9e'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='88dab93c'>
      <parameter type-id='505c3078'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='98de2bed'/>
      <parameter type-id='26f86791'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='bbf286b8'>
      <parameter type-id='505c3078'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='6ef3facf'>
      <parameter type-id='7d3cd834'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='9cfcf8d7'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='13956559'/>
      <parameter type-id='7a91fc93'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='1141f03e'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='7ceb00b8'/>
      <parameter type-id='52504c51'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='2412d1b4'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='3b2bc550'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='feac9042'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='43ec52ec'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='ccd06275'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='ddb2aae9'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='5c9a82df'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='ed55be63'>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='98de2bed'/>
      <parameter type-id='26f86791'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='fd7ad0c3'>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='8924e87b'>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='98de2bed'/>
      <parameter type-id='26f86791'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='16c1d1eb'>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='fe88c40d'>
      <parameter type-id='dd7bd3e9'/>
      <parameter type-id='ea041ef6'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='754571c7'>
      <parameter type-id='dd7bd3e9'/>
      <parameter type-id='ea041ef6'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='82a80972'>
      <parameter type-id='dd7bd3e9'/>
      <parameter type-id='cb785ebf'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='a2f747f8'>
      <parameter type-id='0afc6ac6'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='13956559'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='f70f9d64'>
      <parameter type-id='0afc6ac6'/>
      <parameter type-id='f6920bc7'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='d55b4135'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='2638324d'>
      <parameter type-id='0afc6ac6'/>
      <parameter type-id='61885679'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='ddbd6531'>
      <parameter type-id='0afc6ac6'/>
      <parameter type-id='03407f69'/>
      <parameter type-id='f6920bc7'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='d55b4135'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='c00e0450'>
      <parameter type-id='0afc6ac6'/>
      <parameter type-id='03407f69'/>
      <parameter type-id='f6920bc7'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='d55b4135'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='2857498f'>
      <parameter type-id='0afc6ac6'/>
      <parameter type-id='d55b4135'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='eea9be50'>
      <parameter type-id='40a9b75a'/>
      <parameter type-id='f6920bc7'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='d55b4135'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='81d613d0'>
      <parameter type-id='3d83a6fa'/>
      <parameter type-id='3b2bc550'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='bbf0c895'>
      <parameter type-id='eda50cfc'/>
      <parameter type-id='ea041ef6'/>
      <parameter type-id='405e5098'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='dcd31ede'>
      <parameter type-id='7eec599a'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='d84b65e4'>
      <parameter type-id='5e6f8a6d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='7f5b6402'/>
      <parameter type-id='63f899d1'/>
      <parameter type-id='56793561'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='b45dcfeb'>
      <parameter type-id='65d13301'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='046a74f3'>
      <parameter type-id='65d13301'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='9d48a6c4'>
      <parameter type-id='f52186a5'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='7f5b6402'/>
      <parameter type-id='d2f0b2da'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='2ebff0d2'>
      <parameter type-id='ed19adb6'/>
      <parameter type-id='f6920bc7'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5543a6d'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='d8fcdb13'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='b80f351d'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='b12e73d8'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='5d2809a8'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='b45a45bb'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='e41e6725'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='33be5050'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='4da00160'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='9c11af26'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='d6d47bce'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='932e2048'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='98de2bed'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='92a47df8'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='98de2bed'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='c980fefc'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='8b18ae94'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='378b1fc4'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='7d0a303c'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='95503d4d'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='c7f9aa10'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='670e4aa0'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='f315f760'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='949bff90'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='a5bb30b0'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='deb4d3c0'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='0a20727d'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='250d0c17'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='ad0a653b'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='e15ffda5'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='fa6c1559'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='081e07ab'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='37dffee5'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='28b04300'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='5680a7b0'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='45e3d234'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5543a6d'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='9bfa184c'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='64f053d5'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='3c0d1cea'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='da2a847c'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='73a2475a'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='da2a847c'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='85025fd4'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='bfc46e2c'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='0baca2e1'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='a8bcbb93'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='8b246947'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='90545c89'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='f51fb27b'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='1e56f9f3'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='f059d577'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='136dac19'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='5d91670c'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='878cd431'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='faaa5c83'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='866dd990'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='b7f51120'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='2a927f2c'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='efa6b3e5'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='da2a847c'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='e0e43c08'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='3702ae4e'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='f1accb4c'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='0e455299'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='7a3f8201'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='0e455299'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='ab813c0b'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='01701b14'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='98de2bed'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='e08233ec'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='98de2bed'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='348ed9cf'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='9ae33711'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='517a3bad'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='e5543a6d'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='5cb20ee1'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='64f053d5'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='fb334a1b'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='cd16beb8'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='cd16beb9'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='b967b053'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='403ce8dd'>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='72031ba2'>
      <parameter type-id='efa6b3e5'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='63f899d1'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='b81961b0'>
      <parameter type-id='efa6b3e5'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='9f28faaa'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='a5040dc7'>
      <parameter type-id='4dfabcad'/>
      <parameter type-id='80f4b756'/>
      <parameter is-variadic='yes'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='063c869d'>
      <parameter type-id='95e97e5e'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='1b0c02bd'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='752c40b5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='d78cc61d'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='752c40b5'/>
      <parameter type-id='752c40b5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='a75c13c2'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='faeb6536'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='a6178694'>
      <parameter type-id='c61631d4'/>
      <parameter type-id='ea041ef6'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='af4a0f90'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='4dcd5fdc'>
      <parameter type-id='c61631d4'/>
      <parameter type-id='ea041ef6'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='6b63db20'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='cbc7372b'>
      <parameter type-id='ab25bca0'/>
      <parameter type-id='efa6b3e5'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='505bed1a'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='a0f96b6e'>
      <parameter type-id='1b29f0cb'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='c7a1c7f6'>
      <parameter type-id='a4063233'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='595c7bb4'>
      <parameter type-id='1b29f0cb'/>
      <parameter type-id='3a71dcf6'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='84bfb61e'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='14599b43'>
      <parameter type-id='7cbb3c00'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='7922d2f4'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='e8072c0b'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='888f5643'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='3096e305'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='888f5643'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='4dd3172c'/>
      <parameter type-id='62a5074b'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='ab66117e'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='888f5643'/>
      <parameter type-id='4dd3172c'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='e147bb14'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='888f5643'/>
      <parameter type-id='4dd3172c'/>
      <parameter type-id='62a5074b'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='9ac4722d'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='888f5643'/>
      <parameter type-id='0c2a4497'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='a760e471'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='35fc5b0e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='12bd6605'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='b11489df'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='106c2147'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='9d3342a6'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='4dd3172c'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='1911bf5b'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='4dd3172c'/>
      <parameter type-id='9da381c4'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='e8590f16'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='4dd3172c'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='894d3e72'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='f890adb7'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='4dd3172c'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='894d3e72'/>
      <parameter type-id='894d3e72'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='0594f0bf'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='4dd3172c'/>
      <parameter type-id='4dd3172c'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='894d3e72'/>
      <parameter type-id='894d3e72'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='6967a318'>
      <parameter type-id='7cbb3c00'/>
      <parameter type-id='4dd3172c'/>
      <parameter type-id='0c2a4497'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='222c02d6'>
      <parameter type-id='6b63db20'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='a24639de'>
      <parameter type-id='6b63db20'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='e5543a6d'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='a3dbadfc'>
      <parameter type-id='64f053d5'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='d363e0c3'>
      <parameter type-id='64f053d5'/>
      <parameter type-id='3f862c5c'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='43f814a8'>
      <parameter type-id='64f053d5'/>
      <parameter type-id='505c3078'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='a10dfed4'>
      <parameter type-id='64f053d5'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='505c3078'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='d23ce58d'>
      <parameter type-id='64f053d5'/>
      <parameter type-id='505c3078'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='1f441389'>
      <parameter type-id='64f053d5'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='d650ec17'>
      <parameter type-id='64f053d5'/>
      <parameter type-id='3f2d7118'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='cb65c0ef'>
      <parameter type-id='64f053d5'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='505c3078'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='34663630'>
      <parameter type-id='64f053d5'/>
      <parameter type-id='3f2d7118'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='ed13a096'>
      <parameter type-id='64f053d5'/>
      <parameter type-id='63e171df'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='2483dd74'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f6920bc7'/>
      <parameter type-id='ab25bca0'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='64048234'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f6920bc7'/>
      <parameter type-id='6b63db20'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='21006203'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='7ceb00b8'/>
      <parameter type-id='52504c51'/>
      <return type-id='4dfabcad'/>
    </function-type>
    <function-type size-in-bits='64' id='276427e1'>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='0e34c562'>
      <parameter type-id='40a9b75a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='5f28cfae'>
      <parameter type-id='3f2d7118'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='5f28cfaf'>
      <parameter type-id='3f2d7118'/>
      <return type-id='9da381c4'/>
    </function-type>
    <function-type size-in-bits='64' id='a70581aa'>
      <parameter type-id='b2fbd145'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='03b04416'>
      <parameter type-id='0e455299'/>
      <parameter type-id='9da381c4'/>
      <return type-id='9da381c4'/>
    </function-type>
    <function-type size-in-bits='64' id='a934d698'>
      <parameter type-id='713fb921'/>
      <return type-id='713fb921'/>
    </function-type>
    <function-type size-in-bits='64' id='c661a5bb'>
      <parameter type-id='0afc6ac6'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='b1fd304b'>
      <parameter type-id='40a9b75a'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='93e1d8b9'>
      <parameter type-id='eda50cfc'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='79f9c324'>
      <parameter type-id='888f5643'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='f45325df'>
      <parameter type-id='ed19adb6'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='b344141a'>
      <parameter type-id='efa6b3e5'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='9f0eb6d2'>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='fc252597'>
      <parameter type-id='0afc6ac6'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c4f5da87'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='752c40b5'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='8bc6c309'>
      <parameter type-id='c61631d4'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='902031f2'>
      <parameter type-id='713fb921'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='8e2b54e6'>
      <parameter type-id='29ad1591'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='0218bf02'>
      <parameter type-id='138f5f39'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='0c3f7f43'>
      <parameter type-id='9b232c22'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='e97c7a5a'>
      <parameter type-id='03407f69'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='28c5e740'>
      <parameter type-id='1b29f0cb'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='aaa9be3a'>
      <parameter type-id='dbd2192d'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='0689d8de'>
      <parameter type-id='64f053d5'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='d13953ee'>
      <parameter type-id='d55b4135'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='e69c1394'>
      <parameter type-id='9c313c2d'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='32d68e9d'>
      <parameter type-id='3f2d7118'/>
      <return type-id='eaa32e2f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
