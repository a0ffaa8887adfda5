algorithm: online
