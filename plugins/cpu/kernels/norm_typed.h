/* The loops of norm.c, for the float type T. */

INLINE T TYPED(inverse_root)(T variance, double epsilon) {
  return (T)(1 / sqrt(variance + epsilon));
}

/* Two passes, since the mean of the squares would cancel. SPREAD gets the variance. */
ROW_LOOP(measure) {
  (void)setting;
  const T *x = rows[X];
  T mean = 0;
  if (rows[MEAN]) {
    fold_run(FOLD_ADD, JOIN(T, type), &mean, x, count);
    *(T *)rows[MEAN] = mean /= (T)count;
  }
  SUM_OVER_ROW(squares, x, (x[i] - mean) * (x[i] - mean))
  *(T *)rows[SPREAD] = squares / (T)count;
}

ROW_LOOP(normalise) {
  const T *x = rows[X], *scale = rows[SCALE], *bias = rows[BIAS];
  T *out = rows[OUT], *spread = rows[SPREAD];
  TYPED(measure)(rows, count, setting);
  const T mean = rows[MEAN] ? *(T *)rows[MEAN] : 0, factor = TYPED(inverse_root)(*spread, setting);
  *spread = rows[MEAN] ? *spread : factor;
  if (scale && bias) {
    EACH_IN_ROW { out[i] = (x[i] - mean) * factor * scale[i] + bias[i]; }
    return;
  }
  if (scale) {
    EACH_IN_ROW { out[i] = (x[i] - mean) * factor * scale[i]; }
  } else {
    EACH_IN_ROW { out[i] = (x[i] - mean) * factor; }
  }
  if (bias) {
    EACH_IN_ROW { out[i] += bias[i]; }
  }
}

ROW_LOOP(normalise_grad) {
  const T *x = rows[X], *scale = rows[SCALE], *grad = rows[OUT_GRAD], *scaled = grad;
  T *x_grad = rows[X_GRAD], *scale_grad = rows[SCALE_GRAD], *bias_grad = rows[BIAS_GRAD];
  const T mean = rows[MEAN] ? *(T *)rows[MEAN] : 0, spread = *(T *)rows[SPREAD];
  const T factor = rows[MEAN] ? TYPED(inverse_root)(spread, setting) : spread;
  EACH_IN_ROW { scale_grad[i] += grad[i] * ((x[i] - mean) * factor); }
  if (scale) {
    EACH_IN_ROW { x_grad[i] = grad[i] * scale[i]; }
    scaled = x_grad;
  }
  T shift = 0;
  if (bias_grad) {
    EACH_IN_ROW { bias_grad[i] += grad[i]; }
    fold_run(FOLD_ADD, JOIN(T, type), &shift, scaled, count);
  }
  SUM_OVER_ROW(slope, x, scaled[i] * ((x[i] - mean) * factor))
  shift /= (T)count;
  slope /= (T)count;
  EACH_IN_ROW { x_grad[i] = (scaled[i] - shift - (x[i] - mean) * factor * slope) * factor; }
}

/* Turns the variances in the first row into factors, times the scale in the second. */
ROW_LOOP(find_gains) {
  T *gains = rows[0];
  const T *scale = rows[1];
  for (int64_t i = 0; i < count; i++) {
    gains[i] = TYPED(inverse_root)(gains[i], setting) * (scale ? scale[i] : 1);
  }
}

static void TYPED(apply)(void *const *out, const void *const *in, const void *settings,
                         int64_t count) {
  (void)settings;
  const T *x = in[0], *mean = in[1], *gain = in[2], *bias = in[3];
  T *results = out[0];
  EACH_IN_GROUPS(count) { results[AT] = (x[AT] - mean[AT]) * gain[AT] + bias[AT]; }
}

static void TYPED(apply_to_planes)(const void *argument, int64_t begin, int64_t end) {
  const planes_job *job = argument;
  const int64_t count = job->plane, row = job->row_bytes / (int64_t)sizeof(T);
  for (int64_t plane = begin; plane < end; plane++) {
    const T *x = (const T *)job->x + plane * count;
    const T *channel = (const T *)job->rows + plane % job->channels;
    const T mean = channel[0], gain = channel[row], bias = channel[2 * row];
    T *out = (T *)job->out + plane * count;
    EACH_IN_ROW { out[i] = (x[i] - mean) * gain + bias; }
  }
}

#undef T
