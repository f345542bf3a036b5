"""Why a model gave a row its label: SHAP, and LIME as a second opinion."""
