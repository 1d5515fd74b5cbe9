# Tables 5.2 to 5.6 and Figure 5.18.
extends: [tilkin-ladder, tilkin-filters, tilkin-translation, tilkin-strategies]
title: "Tilkin (2023): synthetic data for object detection"
