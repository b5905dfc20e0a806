"""How far can a prediction be off, and where does it apply? Arrays in, numbers out."""

from pinneapple_check.lazy import lazy_exports

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "bootstrap": "block_bootstrap group_bootstrap",
        "calibration": "CalibrationMetrics",
        "conformal": "ConformalPredictor ConformalQuantilePredictor crossing_quantiles",
        "drift": "Drift DriftThresholds assess_drift input_drift nrmse",
        "ensembles": "ensemble_spread posterior_metrics repeated_calls split_variance spread_calibration",
        "intervals": "Estimate wilson_interval",
        "mahalanobis": "TrainingGaussian",
        "propagation": "Normal Uniform propagate",
        "reach": "reachable_range",
        "scores": "crps_ensemble crps_gaussian pinball_loss",
        "training_box": "TrainingBox",
        "training_gaps": "TrainingSamples",
    },
)
