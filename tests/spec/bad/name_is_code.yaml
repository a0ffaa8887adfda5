dtypes: fp16
name: "x(); system(1); //"
