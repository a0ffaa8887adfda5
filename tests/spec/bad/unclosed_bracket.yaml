dtypes: [fp16
layout: ARA
